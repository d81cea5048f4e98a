"""A run on a page is a list of parts, each of which a stream can redraw by itself."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass

from django.utils.html import format_html
from django.utils.safestring import SafeString

from sessions.models import Run


@dataclass(frozen=True, slots=True)
class Part:
    id: str
    draw: Callable[[], SafeString]
    is_final: bool = False
    """It will never look different, so a stream draws it once."""
    depth: int = 0
    """How many sub-agents deep it is. The list stays flat, so each part is redrawn by itself."""

    def html(self) -> SafeString:
        """With a digest, by which the page leaves a part alone if it has not changed."""
        inner = self.draw()
        digest = hashlib.sha256(inner.encode()).hexdigest()[:16]
        depth = format_html(' data-depth="{}"', self.depth) if self.depth else ""
        return format_html(
            '<div id="{}" data-digest="{}"{}>{}</div>', self.id, digest, depth, inner
        )


@dataclass(frozen=True, slots=True)
class Turn:
    run: Run
    parts: list[Part]


def answer_part_id(message_id: str) -> str:
    return f"answer-{message_id}"
