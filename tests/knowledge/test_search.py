"""Indexing and searching a base."""

from datetime import date, timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from agents.drafts import snapshot_draft
from agents.knowledge import documents, indexing, keywords
from agents.knowledge.search import search
from agents.knowledge.spreadsheets import tables_for
from agents.knowledge.tables.query import run_query
from agents.models import Edition, Passage, Revision
from config.accounts.caller import Caller
from config.core.errors import Forbidden, Invalid
from tests.support.builders import TRUSTED, add_model, change, draft_agent, group, person
from tests.support.knowledge import FakeEmbedder, add_base, add_document, found, index_all

MARCH, APRIL = date(2026, 3, 1), date(2026, 4, 1)
LONG_TEXT = "\n\n".join(f"Clause {n}. " + "Some wording. " * 60 for n in range(100))


@pytest.fixture
def base(db):
    return add_base()


@pytest.fixture
def embedder(base):
    with FakeEmbedder() as fake:
        change(base, embedding_model=add_model(fake.api_base, "embedder", api_key="sk-private"))
        yield fake


def clear_away():
    for edition in Edition.due():
        Edition.claim_and_perform(edition.pk)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("Was INV/2026/03-0008 paid?", "a.txt"),
        ("inv/2026/03-0080", "b.txt"),
        ("报销", "c.txt"),
        ("差旅费怎么报销", "c.txt"),
        ("发票INV/2026/03-0008", "a.txt"),
        ("disputing", "b.txt"),
        ("muller", "a.txt"),
    ],
)
def test_the_right_document_comes_first(base, query, expected):
    add_document(base, "a.txt", "Müller sent INV/2026/03-0008.")
    add_document(base, "b.txt", "INV/2026/03-0080 and INV/2026/04-0008 are disputed.")
    add_document(base, "c.txt", "员工的差旅费报销单须在三十天内提交。")

    assert search({base.name: 5}, query, TRUSTED).hits[0].document == expected


@pytest.mark.parametrize(
    "noise", ['"', "' | !", "NOT", "NEAR(", "words:*", "\\", "%s", "\0", "^ & <->", "x" * 5000]
)
def test_a_query_is_never_syntax(base, noise):
    add_document(base, "a.txt", "The limit is 500.")

    assert found(base, f"limit {noise}") == ["The limit is 500."]
    assert found(base, noise) == []


def test_words_that_are_each_common_still_find_the_passage_with_all(base, monkeypatch):
    monkeypatch.setattr(keywords, "MAX_MATCHES", 3)
    for number, text in enumerate(["fuel"] * 4 + ["surcharge"] * 4 + ["fuel surcharge"]):
        add_document(base, f"{number}.txt", text)

    assert found(base, "fuel surcharge")[0] == "fuel surcharge"


def test_a_replacement_counts_only_once_it_is_indexed_whole(base, embedder):
    add_document(base, "policy.txt", "limit 500")
    embedder.fails_after = 0

    revision = add_document(base, "policy.txt", "limit 800")

    assert found(base, "limit") == ["limit 500"]
    assert "over quota" in revision.error
    assert "sk-private" not in revision.error

    embedder.fails_after = None
    documents.retry_revision(revision, actor=TRUSTED)
    index_all()
    assert found(base, "limit") == found(base, "ceiling") == ["limit 800"]

    documents.delete_document(revision.document, actor=TRUSTED)
    assert found(base, "limit") == found(base, "ceiling") == []
    clear_away()
    assert not Passage.objects.exists()
    assert not Edition.objects.exists()


def test_a_deleted_base_leaves_nothing(base):
    add_document(base, "policy.txt", "limit 500")

    base.delete()
    clear_away()

    assert not Passage.objects.exists()


def test_embedding_goes_on_where_it_stopped(base, embedder, monkeypatch):
    monkeypatch.setattr(indexing, "SLICE_SECONDS", 0)
    embedder.fails_after = 1
    revision = add_document(base, "terms.txt", LONG_TEXT)
    assert (revision.state, revision.percent, found(base, "clause")) == ("retrying", 67, [])

    embedder.fails_after = None
    documents.retry_revision(revision, actor=TRUSTED)
    index_all()

    assert len(embedder.texts) == len(set(embedder.texts)) == 100
    assert found(base, "clause 99")[0].startswith("Clause 99.")


def test_indexing_that_outlasts_its_time_says_so(base, monkeypatch):
    monkeypatch.setattr(Revision, "TIME_LIMIT_SECONDS", 1)

    revision = add_document(base, "policy.txt", "limit 500")

    assert (revision.state, found(base, "limit")) == ("failed", [])
    assert "smaller files" in revision.error


def test_choosing_a_model_indexes_again(base):
    add_document(base, "fleet.txt", "Each lorry is serviced yearly.")
    assert found(base, "truck") == []

    with FakeEmbedder() as fake:
        change(base, embedding_model=add_model(fake.api_base))
        assert "only by keywords" in search({base.name: 5}, "truck", TRUSTED).problems[0]
        index_all()

        assert found(base, "truck") == ["Each lorry is serviced yearly."]


def test_only_readers_find_and_only_editors_change(base):
    add_document(base, "pay.txt", "salary bands")
    change(base, open_to_everyone=False).reader_groups.add(group("hr"))
    operator, reader = Caller.of(person("operator", "operators")), Caller.of(person("reader", "hr"))

    assert (found(base, "salary", operator), found(base, "salary", reader)) == (
        [],
        ["salary bands"],
    )
    with pytest.raises(Forbidden):
        documents.upload_document(base, "pay.txt", b"nothing", actor=reader)


@pytest.mark.parametrize("name", ["", "../a.txt", "a\\b.txt", "/a.txt", "a\0.txt", "a" * 201])
def test_a_name_that_could_not_be_exported_is_refused(base, name):
    with pytest.raises(Invalid):
        documents.upload_document(base, name, b"text", actor=TRUSTED)


def tables_of(base, caller=TRUSTED):
    agent = draft_agent(add_model("http://model.invalid/v1"))
    agent.knowledge_bindings.create(base=base)
    return {table.name: table for table in tables_for(snapshot_draft(agent), caller)}


def test_march_is_explained_by_the_rate_card_of_march(base):
    add_document(base, "rates.csv", "Lane,Rate\nMilan,12.50\n", valid_from=APRIL)
    add_document(base, "rates.csv", "Lane,Rate\nMilan,11.00\n", valid_from=MARCH)
    add_document(base, "rates.csv", "Lane,Rate\nOslo,9\nMilan,11.10\n", valid_from=MARCH)

    tables = tables_of(base)

    assert set(tables) == {"rates_r1", "rates_r3"}
    assert "from 2026-03-01 until 2026-03-31" in tables["rates_r3"].description
    sql = (
        "SELECT rate, revision, revision_valid_from, source_row FROM rates_r3 WHERE lane = 'Milan'"
    )
    result = run_query(sql, {name: table.source for name, table in tables.items()})
    assert result.rows == [(Decimal("11.10"), 3, MARCH, 3)]
    [hit] = search({base.name: 5}, "Milan", TRUSTED).hits
    assert hit.revision == 1
    with pytest.raises(Invalid, match="needs one too"):
        add_document(base, "rates.csv", "Lane,Rate\nMilan,13\n")


def test_search_finds_the_rate_card_that_is_valid_today(base, embedder, monkeypatch):
    def add_rate(rate, valid_from):
        return add_document(base, "rates.csv", f"Lane,Rate\nlorry,{rate}\n", valid_from=valid_from)

    def rates():
        [by_keyword], [by_meaning] = found(base, "lorry"), found(base, "truck")
        assert by_keyword == by_meaning
        return by_keyword

    now, month = timezone.now(), timedelta(30)
    add_rate(300, (now + 2 * month).date())
    add_rate(200, (now + month).date())
    assert "200" in rates()
    add_rate(50, MARCH)
    present = add_rate(100, APRIL)
    assert "100" in rates()

    documents.discard_revision(present, actor=TRUSTED)
    index_all()
    assert "50" in rates()

    monkeypatch.setattr(timezone, "now", lambda: now + month * 1.5)
    assert "200" in rates()
    documents.index_again(base, actor=TRUSTED)
    index_all()
    assert ("200" in rates(), Edition.objects.filter(is_live=True).count()) == (True, 2)


def test_a_coming_rate_card_takes_no_candidates_place(base, embedder, monkeypatch):
    for limit in ("keywords.MAX_MATCHES", "keywords.CANDIDATES", "vectors.CANDIDATES"):
        monkeypatch.setattr(f"agents.knowledge.{limit}", 2)
    coming = "Lane,Rate\n" + "".join(f"lorry {n},200\n" for n in range(1000))
    add_document(base, "rates.csv", coming, valid_from=timezone.localdate() + timedelta(30))
    add_document(base, "rates.csv", "Lane,Rate\nlorry holiday,100\n", valid_from=MARCH)

    for query in ("lorry", "truck"):
        [hit] = found(base, query)
        assert "100" in hit


def test_tables_are_only_for_readers(base):
    add_document(change(base, open_to_everyone=False), "rates.csv", "Lane,Rate\nMilan,12.50\n")

    assert tables_of(base, Caller.of(person("requester"))) == {}


def test_changed_columns_wait_for_a_person(base):
    add_document(base, "rates.csv", "Lane,Rate\nMilan,11\n")

    revision = add_document(base, "rates.csv", "Lane,Price\nMilan,12\n", valid_from=APRIL)

    assert [line.partition(": ")[2] for line in revision.column_changes] == [
        "the column “Rate” is gone.",
        "the column “Price” is new.",
    ]
    assert "11" in found(base, "Milan")[0]
    documents.accept_columns(revision, actor=TRUSTED)
    index_all()
    assert "12" in found(base, "Milan")[0]
    documents.discard_revision(revision, actor=TRUSTED)
    index_all()
    assert "11" in found(base, "Milan")[0]
