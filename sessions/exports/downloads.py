import io

from django.http import HttpRequest, StreamingHttpResponse
from django.utils.text import slugify

from config.accounts.caller import Caller
from config.core import exact_json
from sessions.exports.as_markdown import as_markdown
from sessions.exports.transcript import transcript_of
from sessions.files.downloads import inert_download
from sessions.models import Session

MARKDOWN = "text/markdown; charset=utf-8"


def export_download(
    request: HttpRequest, session: Session, ending: str, viewer: Caller
) -> StreamingHttpResponse:
    """`ending` is `md` or `json`. The session is the viewer's own."""
    transcript = transcript_of(session, viewer)
    if ending == "md":
        site = request.build_absolute_uri("/").rstrip("/")
        content, content_type = as_markdown(transcript, site).encode(errors="replace"), MARKDOWN
    else:
        content, content_type = exact_json.encode(transcript.model_dump()), "application/json"
    name = slugify(session.title, allow_unicode=True)[:60] or "conversation"
    return inert_download(io.BytesIO(content), f"{name}.{ending}", content_type)
