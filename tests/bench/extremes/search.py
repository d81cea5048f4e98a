"""Times search, query embedding aside: `uv run pytest tests/bench/extremes/search.py -s`."""

import os
import statistics
import time

import numpy as np
import pytest
from django.db import connection, transaction

from agents.knowledge import embedding
from agents.knowledge.search import search
from agents.knowledge.words import as_term, indexed_words
from agents.models import KnowledgeBase, Passage, VectorBatch
from config.accounts.caller import Caller
from config.core.blobs import store_blob
from tests.support.builders import person
from tests.support.knowledge import add_base

DIMENSIONS, VOCABULARY, WORDS_PER_PASSAGE, PASSAGES_PER_DOCUMENT = 384, 50_000, 100, 200
QUERIES = 100

random = np.random.default_rng(0)
# Zipf's law, from the rank below the stop words.
FREQUENCIES = np.cumsum(1 / np.arange(30, VOCABULARY + 30))


def some_words(count):
    ranks = np.searchsorted(FREQUENCIES, random.random(count) * FREQUENCIES[-1])
    return [f"w{rank}" for rank in ranks.tolist()]


def invoice(number):
    return f"INV/2026/{number % 12 + 1:02}-{number:06}"


def unit_vectors(count):
    vectors = random.standard_normal((count, DIMENSIONS), dtype="<f4")
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@transaction.atomic
def fill(base, count):
    blob = store_blob(b"-")
    for start in range(0, count, PASSAGES_PER_DOCUMENT):
        document = base.documents.create(name=f"{start}.txt")
        revision = document.revisions.create(number=1, blob_id=blob, is_indexed=True, due_at=None)
        state = {"is_live": True, "due_at": None, "passage_count": PASSAGES_PER_DOCUMENT}
        edition = revision.editions.create(base=base, embedder=base.embedder, **state)
        rows = []
        for position in range(PASSAGES_PER_DOCUMENT):
            words, number = some_words(WORDS_PER_PASSAGE), invoice(start + position)
            terms = [*(as_term(base.pk, word) for word in words), indexed_words(base.pk, number)]
            text = " ".join([*words, number])
            rows.append(
                Passage(edition=edition, position=position, text=text, words=" ".join(terms))
            )
        ids = np.array([row.pk for row in Passage.objects.bulk_create(rows)], "<i8")
        VectorBatch.objects.create(
            edition=edition,
            next_position=len(ids),
            passage_ids=ids.tobytes(),
            vectors=unit_vectors(len(ids)).tobytes(),
        )


def time_queries(label, base, caller, count):
    """Each query is made from a passage: its invoice number, or six of its words."""
    chosen = random.choice(Passage.objects.values_list("pk", flat=True), QUERIES).tolist()
    texts = list(Passage.objects.filter(pk__in=chosen).values_list("text", flat=True))
    for kind, part in {"invoice": slice(-1, None), "six words": slice(6)}.items():
        times, hits, cpu_before = [], 0, time.process_time()
        for text in texts:
            began = time.perf_counter()
            found = search({base.name: 5}, " ".join(text.split()[part]), caller)
            times.append((time.perf_counter() - began) * 1000)
            assert not found.problems
            hits += text in [hit.text for hit in found.hits]
        print(
            f"{connection.vendor}, {count} passages, {label}, {kind}: "
            f"p50 {statistics.median(times):.0f} ms, p95 {np.percentile(times, 95):.0f} ms, "
            f"own CPU {(time.process_time() - cpu_before) * 1000 / len(texts):.0f} ms each, "
            f"found {hits} of {len(texts)}, load {os.getloadavg()[0]:.1f}"
        )


@pytest.mark.timeout(1800)
@pytest.mark.parametrize("count", [10_000, 100_000])
def test_search(transactional_db, monkeypatch, count):
    monkeypatch.setattr(embedding, "embed", lambda *_, **__: unit_vectors(1))
    base, caller = add_base(local_embeddings=True), Caller.of(person("requester"))
    fill(base, count)
    with connection.cursor() as cursor:
        cursor.execute("ANALYZE" if connection.vendor == "postgresql" else "SELECT 1")

    began = time.perf_counter()
    search({base.name: 5}, "w1", caller)
    print(f"\nfirst search, which loads the vectors: {time.perf_counter() - began:.2f} s")
    time_queries("hybrid", base, caller, count)
    KnowledgeBase.objects.update(local_embeddings=False)
    time_queries("keywords", base, caller, count)
