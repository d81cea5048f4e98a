"""Search by meaning, over vectors that each process keeps in memory."""

import threading
import uuid
from collections import OrderedDict
from dataclasses import dataclass

import numpy as np
from django.utils.translation import gettext as _

from agents.knowledge.embedding import EmbeddingFailed
from agents.models import KnowledgeBase, VectorBatch

CANDIDATES = 50
MAX_CACHED_BYTES = 1024**3
"""Past this, the bases that were searched longest ago are dropped."""


@dataclass(frozen=True, slots=True)
class _Loaded:
    of: tuple[uuid.UUID, str, list[int]]
    ids: np.ndarray
    values: np.ndarray


_cache: OrderedDict[int, _Loaded] = OrderedDict()
_lock = threading.Lock()


def by_meaning(base: KnowledgeBase, query: np.ndarray, left_out: list[int]) -> list[int]:
    """Passages' ids, best first. `left_out` are editions' ids."""
    loaded = _vectors_of(base, left_out)
    if not len(loaded.ids):
        return []
    if len(loaded.values) != len(loaded.ids) * len(query):
        raise EmbeddingFailed(_("Its vectors are from another model. Index it again."))
    # Not `@`: its threads wait for each other, which is slow on a busy server.
    scores = np.einsum("ij,j->i", loaded.values.reshape(-1, len(query)), query)
    best = np.argpartition(-scores, min(CANDIDATES, len(scores) - 1))[:CANDIDATES]
    return [int(loaded.ids[i]) for i in best[np.argsort(-scores[best])] if scores[i] > 0]


def _vectors_of(base: KnowledgeBase, left_out: list[int]) -> _Loaded:
    wanted = (base.content_stamp, base.embedder, left_out)
    with _lock:
        if base.pk not in _cache or _cache[base.pk].of != wanted:
            _cache.pop(base.pk, None)
            _cache[base.pk] = _Loaded(wanted, *_read(base, left_out))
        _cache.move_to_end(base.pk)
        while len(_cache) > 1 and sum(c.values.nbytes for c in _cache.values()) > MAX_CACHED_BYTES:
            _cache.popitem(last=False)
        return _cache[base.pk]


def _read(base: KnowledgeBase, left_out: list[int]) -> tuple[np.ndarray, np.ndarray]:
    batches = VectorBatch.objects.filter(
        edition__base=base, edition__is_live=True, edition__embedder=base.embedder
    ).exclude(edition__in=left_out)
    ids, values = bytearray(), bytearray()
    for its_ids, its_values in batches.values_list("passage_ids", "vectors").iterator(100):
        ids += its_ids
        values += its_values
    return np.frombuffer(ids, "<i8"), np.frombuffer(values, "<f4")
