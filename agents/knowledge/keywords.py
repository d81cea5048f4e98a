"""Keyword search. The database's index finds candidates, and BM25 ranks them here.

Either database would rank every passage that holds a common word, and each in its own way. Reading
at most MAX_MATCHES per word keeps the time flat as a base grows, and the order the same on both.
"""

import heapq
import json
import math
from collections import Counter, defaultdict
from collections.abc import Sequence

from django.db import connection
from django.db.models import Sum

from agents.knowledge.words import as_term, words_of
from agents.models import Edition, KnowledgeBase, Passage

MAX_TERMS = 32
MAX_MATCHES = 1000
CANDIDATES = 100
SATURATION, LENGTH_WEIGHT = 1.2, 0.75

_SQLITE = """
    SELECT p.id FROM agents_passage_words w
    CROSS JOIN agents_passage p ON p.id = w.rowid
    CROSS JOIN agents_edition e ON e.id = p.edition_id
    WHERE agents_passage_words MATCH %s AND e.is_live
    AND e.id NOT IN (SELECT value FROM json_each(%s)) LIMIT %s
"""
# As a subquery the words are hidden from the planner, which would read the whole table for those
# that it takes to be common.
_POSTGRESQL = """
    SELECT ARRAY(
        SELECT p.id FROM agents_passage p
        WHERE p.lexemes @@ (SELECT %s::tsquery)
        AND p.edition_id NOT IN (SELECT id FROM agents_edition WHERE NOT is_live)
        AND p.edition_id <> ALL(%s::bigint[]) LIMIT %s
    )
"""


def by_keywords(base: KnowledgeBase, query: str, left_out: list[int]) -> list[int]:
    """Passages' ids, best first. `left_out` are editions' ids."""
    words = list(dict.fromkeys(words_of(query)))
    if len(words) > MAX_TERMS:  # Numbers and long words say the most.
        words.sort(key=lambda word: (word.isalpha(), -len(word)))
    terms = [as_term(base.pk, word) for word in words[:MAX_TERMS]]
    matches = {term: _holding([term], left_out) for term in terms}
    live = Edition.objects.filter(base=base, is_live=True).exclude(pk__in=left_out)
    total = live.aggregate(count=Sum("passage_count"))["count"] or 0
    weights = {term: _rarity(len(ids), total) for term, ids in matches.items()}

    promise: defaultdict[int, float] = defaultdict(float)
    common = [term for term, ids in matches.items() if len(ids) == MAX_MATCHES]
    lists = [(weights[term], ids) for term, ids in matches.items()]
    if len(common) > 1:
        lists.append((sum(weights[term] for term in common), _holding(common, left_out)))
    for weight, ids in lists:
        for passage_id in ids:
            promise[passage_id] += weight
    return _ranked(heapq.nlargest(CANDIDATES, promise, key=promise.__getitem__), weights)


def _holding(terms: Sequence[str], left_out: list[int]) -> list[int]:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            every = " AND ".join(f'"{term}"' for term in terms)
            cursor.execute(_SQLITE, [every, json.dumps(left_out), MAX_MATCHES])
            return [row[0] for row in cursor.fetchall()]
        every = " & ".join(f"'{term}'" for term in terms)
        cursor.execute(_POSTGRESQL, [every, left_out, MAX_MATCHES])
        return cursor.fetchone()[0]


def _rarity(matches: int, total: int) -> float:
    if matches == MAX_MATCHES:  # The true count lies somewhere between these two.
        matches = math.isqrt(matches * total)
    return math.log(1 + (max(total - matches, 0) + 0.5) / (matches + 0.5))


def _ranked(ids: list[int], weights: dict[str, float]) -> list[int]:
    rows = Passage.objects.filter(pk__in=ids).order_by("pk").values_list("pk", "words")
    passages = {pk: words.split() for pk, words in rows}
    usual_length = sum(map(len, passages.values())) / max(len(passages), 1)

    def score(pk: int) -> float:
        damping = SATURATION * (1 + LENGTH_WEIGHT * (len(passages[pk]) / usual_length - 1))
        counts = Counter(filter(weights.__contains__, passages[pk]))
        return sum(weights[term] * count / (count + damping) for term, count in counts.items())

    return sorted(passages, key=score, reverse=True)
