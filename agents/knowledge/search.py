"""Hybrid search over the bases that a caller may read."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from pydantic import BaseModel, Field

from agents.knowledge.keywords import by_keywords
from agents.knowledge.spreadsheets import editions_of_other_days
from agents.models import KnowledgeBase, Passage
from config.accounts.caller import Caller
from config.core.errors import NotFound
from config.core.fields import without_nul

MAX_QUERY_LENGTH = 2000
QUERY_EMBEDDING_SECONDS = 10
RANK_OFFSET = 60
"""Of reciprocal rank fusion: the larger, the more it counts to be in both lists."""


class Citation(BaseModel):
    base: str
    document: str
    revision: int
    valid_from: date | None
    place: str = Field(description="Such as “page 3”; empty if the document has no such parts.")
    url: str = Field(description="The passage's page, for those who may read the base.")

    @property
    def label(self) -> str:
        """A revision is named where there may be others."""
        parts = [self.document, self.place]
        if self.valid_from or self.revision > 1:
            parts.append(f"revision {self.revision}")
        if self.valid_from:
            parts.append(f"valid from {self.valid_from}")
        return ", ".join(filter(None, parts))


class Hit(Citation):
    text: str


@dataclass
class Found:
    hits: list[Hit] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def search(
    limits: Mapping[str, int], query: str, caller: Caller, *, keywords_only: bool = False
) -> Found:
    """Up to so many passages from each named base. Blocks. Unreadable bases give nothing."""
    found, query = Found(), without_nul(query[:MAX_QUERY_LENGTH]).strip()
    bases = list(KnowledgeBase.objects.with_access().filter(name__in=limits)) if query else []
    query_vectors: dict[str, Any] = {}
    for base in bases:
        if base.can_be_read_by(caller):
            left_out = editions_of_other_days(base)
            rankings = [by_keywords(base, query, left_out)]
            if base.embedder and not keywords_only:
                rankings.append(_by_meaning(base, query, left_out, query_vectors, found.problems))
            best = _fused(rankings)[: limits[base.name]]
            rows = _live_passages().in_bulk(best)
            found.hits += [_as_hit(rows[pk], base) for pk in best if pk in rows]
    return found


def _by_meaning(
    base: KnowledgeBase,
    query: str,
    left_out: list[int],
    query_vectors: dict[str, Any],
    problems: list[str],
) -> list[int]:
    from agents.knowledge.embedding import EmbeddingFailed, embed
    from agents.knowledge.vectors import by_meaning

    if base.editions.filter(is_live=True).exclude(embedder=base.embedder).exists():
        message = _(
            "Some documents of “%s” are found only by keywords until they are indexed again."
        )
        problems.append(message % base)
    try:
        if base.embedder not in query_vectors:
            [query_vectors[base.embedder]] = embed(
                base, [query], timeout_seconds=QUERY_EMBEDDING_SECONDS
            )
        return by_meaning(base, query_vectors[base.embedder], left_out)
    except EmbeddingFailed as failure:
        message = _("“%(base)s” was searched by keywords only. %(why)s")
        problems.append(message % {"base": base, "why": failure})
        return []


def _fused(rankings: list[list[int]]) -> list[int]:
    """The best match by keywords stays first: vectors cannot tell two invoice numbers apart."""
    scores: defaultdict[int, float] = defaultdict(float, dict.fromkeys(rankings[0][:1], 1.0))
    for ranking in rankings:
        for rank, passage_id in enumerate(ranking):
            scores[passage_id] += 1 / (RANK_OFFSET + rank)
    return sorted(scores, key=scores.__getitem__, reverse=True)


def _live_passages() -> QuerySet[Passage]:
    live = Passage.objects.filter(edition__is_live=True).defer("words")
    return live.select_related("edition__revision__document")


def _as_hit(passage: Passage, base: KnowledgeBase) -> Hit:
    revision = passage.edition.revision
    assert revision
    return Hit(
        base=base.name,
        document=revision.document.name,
        revision=revision.number,
        valid_from=revision.valid_from,
        place=passage.place,
        # Not the passage's id, which changes when the same revision is indexed again.
        url=f"/chat/passages/{revision.pk}/{passage.position}",
        text=passage.text,
    )


def open_passage(revision_id: int, position: int, caller: Caller) -> Hit:
    passage = _live_passages().filter(edition__revision__id=revision_id, position=position).first()
    base = passage and passage.edition.base
    if not (passage and base and base.can_be_read_by(caller)):
        raise NotFound(
            _("This passage is not open to you, or its document was replaced or removed.")
        )
    return _as_hit(passage, base)
