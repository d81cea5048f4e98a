"""What lets a response work in a frame on another site."""

from django.http import HttpResponse

from agents.models import EmbeddedVisit, Embedding
from config.core.middleware import STRICT_POLICY
from sessions.embedding.visits import path_of


def framing_policy(embedding: Embedding) -> str:
    # 'self', because the chat's frame is inside one of ours that keeps it signed in.
    ancestors = " ".join(["frame-ancestors 'self'", *embedding.open_origins])
    return STRICT_POLICY.replace("frame-ancestors 'none'", f"frame-src 'self'; {ancestors}")


def keep_cookies_to_visit(response: HttpResponse, visit: EmbeddedVisit) -> None:
    """A partitioned cookie is kept for one host site, even where third-party ones are blocked."""
    for cookie in response.cookies.values():
        # Python knows that attribute only from 3.14 on.
        cookie.update({"path": path_of(visit), "samesite": "None; Partitioned"})
        cookie["secure"] = cookie["httponly"] = True
