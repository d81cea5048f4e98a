"""Searching conversations. Words match anywhere, as Chinese has no spaces between them.

No index of words is kept, which every turn would pay for: one person's messages are read through.
"""

import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Min, OuterRef, Q, QuerySet, Subquery
from django.utils.translation import gettext as _

from config.core.errors import Invalid
from sessions.models import Block, Session

MAX_LENGTH = 200
MAX_WORDS = 10
BEFORE, AFTER = 20, 80
"""How many characters a snippet has around the start of its first match."""

_MARKUP = re.compile(r"\*\*|`|^#+ |(?:\| *:?-{3,}:? *)+|\||\]\([^)\s]*\)", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Hit:
    run_id: uuid.UUID
    snippet: str


def words_of(query: str, *, field: str | None = None) -> list[str]:
    words = query.replace("\0", " ").split()
    if len(query) > MAX_LENGTH or len(words) > MAX_WORDS:
        limits = {"words": MAX_WORDS, "length": MAX_LENGTH}
        message = _("Search for at most %(words)d words and %(length)d characters.")
        raise Invalid(message % limits, field=field)
    return words


def matching(sessions: QuerySet[Session], words: Sequence[str]) -> QuerySet[Session]:
    """Those with all the words in their title, or in one message."""
    if not words:
        return sessions
    # Not Exists, which PostgreSQL may answer by reading everyone's messages once.
    hit = _messages_with(words).filter(session=OuterRef("pk")).values("pk")[:1]
    return sessions.alias(hit=Subquery(hit)).filter(_holds("title", words) | Q(hit__isnull=False))


def hits_in(sessions: Sequence[Session], words: Sequence[str]) -> dict[uuid.UUID, Hit]:
    """The first matching message of each, by the session's id."""
    if not words:
        return {}
    by_session = _messages_with(words).filter(session__in=sessions).values("session")
    firsts = by_session.annotate(first=Min("pk")).values("first")
    found = Block.objects.filter(pk__in=firsts).only("session", "run", "text")
    return {block.session_id: Hit(block.run_id, _snippet(block.text, words)) for block in found}


def marked(text: str, words: Sequence[str]) -> list[tuple[str, bool]]:
    """The text in pieces, each with whether it is one of the words."""
    pieces = _any_of(words).split(text) if words else [text]
    return [(piece, bool(index % 2)) for index, piece in enumerate(pieces) if piece]


def _messages_with(words: Sequence[str]) -> QuerySet[Block]:
    kinds = [Block.Kind.USER, Block.Kind.ASSISTANT]
    said = Block.objects.filter(kind__in=kinds, run__replaced_by=None)
    return said.filter(_holds("text", words))


def _holds(field: str, words: Sequence[str]) -> Q:
    found = Q()
    for word in words:
        if word.lower() == word.upper():
            found &= Q(**{f"{field}__contains": word})  # Chinese and figures have no case to fold.
        elif any(not char.isascii() and char.lower() != char.upper() for char in word):
            found &= Q(**{f"{field}__iregex": re.escape(word)})  # SQLite folds only ASCII.
        else:
            found &= Q(**{f"{field}__icontains": word})
    return found


def _any_of(words: Sequence[str]) -> re.Pattern[str]:
    longest_first = sorted(words, key=len, reverse=True)
    return re.compile(f"({'|'.join(map(re.escape, longest_first))})", re.IGNORECASE)


def _snippet(text: str, words: Sequence[str]) -> str:
    plain = " ".join(_MARKUP.sub(" ", text).split())
    at = match.start() if (match := _any_of(words).search(plain)) else 0
    start, end = max(at - BEFORE, 0), at + AFTER
    if start and (space := plain.find(" ", start, at)) >= 0:
        start = space + 1
    return f"{'…' * bool(start)}{plain[start:end]}{'…' * (end < len(plain))}"
