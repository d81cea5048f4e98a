"""Any history, cut anywhere, through the real archiving and loading."""

import random
import uuid

import pytest
from django.db import connection

from agents.behaviour import Compaction
from sessions.compaction.archiving import before_cut, store_summary
from sessions.compaction.background import as_active
from sessions.compaction.cuts import choose_cut, possible_cuts
from sessions.compaction.sizes import total_bytes
from sessions.compaction.summarising import transcript
from sessions.engine.blocks import append_block, session_blocks, session_blocks_after, shown_in_full
from sessions.engine.builtins import offered_builtins
from sessions.engine.context import build_messages
from sessions.engine.events import StoredBlock
from sessions.engine.steps import provider_ids_in
from sessions.files.result_tables import result_tables_in
from sessions.models import Block, Run
from tests.support import builders
from tests.support.fake_model import history_problem
from tests.support.writes import add_run, add_write


class History:
    def __init__(self):
        agent = builders.draft_agent(builders.add_model("http://127.0.0.1:1/v1"))
        builders.publish(agent)
        agent.refresh_from_db()
        self.run = as_active(add_run(agent, "requester"))
        Block.objects.all().delete()
        self.calls, self.texts = [], []

    def add(self, kind, data=None, text=None):
        text = f"[{kind} {len(self.texts)}]" if text is None else text
        self.texts.append(text)
        append_block(self.run.session_id, self.run.id, kind, str(uuid.uuid4()), text, data)

    def propose(self, count):
        ids = [str(uuid.uuid4()) for _ in range(count)]
        call = {"tool": "ledger.look", "name": "ledger__look", "arguments": "{}"}
        self.add("assistant", {"calls": [{**call, "id": i, "provider_id": f"p{i}"} for i in ids]})
        return ids

    def answer(self, call, **notes):
        self.calls.append(call)
        self.add("tool", {"call": call, **notes})

    def load(self):
        self.run.blocks = session_blocks(self.run.session_id)
        return shown_in_full(self.run.blocks)

    def compact(self, cut):
        """A model that leaves nothing out."""
        text = transcript(before_cut(self.run.blocks, cut))
        store_summary(self.run, cut, text)

    def request(self):
        self.load()
        return build_messages("You pay suppliers.", self.run.blocks)


@pytest.fixture
def history(db):
    return History()


def grow(history, rng):
    """One run. It yields wherever the run would ask its model."""
    history.add("user")
    if rng.random() < 0.2:
        history.add("passages")
    yield
    for _ in range(rng.randrange(4)):
        calls = history.propose(rng.randint(1, 3))
        for call in rng.sample(calls, len(calls)):
            if history.calls and rng.random() < 0.15:
                history.add("correction", {"call": rng.choice(history.calls)})
            history.answer(call)
        yield
    if rng.random() < 0.15:
        history.add("misfit", {"problem": "not JSON"})
        yield
    if rng.random() < 0.15:
        history.add("fragment", {"at_token_limit": True})
        history.add("continued", text="")
        yield
    match rng.choice(["complete"] * 4 + ["failed", "stopped", "refused"]):
        case "complete":
            history.add("assistant")
        case "stopped":
            history.add("fragment", text="")
        case "refused":
            history.add("omission", text=rng.choice(["", f"[writes {len(history.texts)}]"]))


@pytest.mark.parametrize("seed", range(25))
def test_any_history_compacted_anywhere_is_a_valid_request(history, seed):
    rng, sent = random.Random(seed), {}

    def maybe_compact(*, by_last_run):
        cuts = possible_cuts(history.load(), by_last_run=by_last_run)
        if cuts and rng.random() < 0.4:
            history.compact(rng.choice(cuts))

    for _ in range(10):
        for _ in grow(history, rng):
            maybe_compact(by_last_run=rng.random() < 0.6)
            request = history.request()
            assert history_problem(request) is None
            assert request[-1]["role"] in ("user", "tool")
            sent[Block.objects.latest("pk").pk] = request
        maybe_compact(by_last_run=False)

    stored = Block.objects.exclude(kind="summary").order_by("pk")
    assert [block.text for block in stored] == history.texts
    assert Block.objects.filter(kind="summary", archived_by=None).count() == 1
    whole = build_messages("", [StoredBlock(b.pk, b.kind, "", b.text, b.data) for b in stored])
    shown = str(history.request())
    assert [text for text in history.texts if text in str(whole) and text not in shown] == []
    for block_id, request in sent.items():
        then = session_blocks_after(history.run.session_id, block_id)
        assert build_messages("You pay suppliers.", then) == request


def test_a_call_and_its_results_stay_together_at_every_size_limit(history):
    history.add("user")
    for call in history.propose(2):
        history.answer(call)
    history.add("assistant")
    history.add("user")
    blocks = history.load()

    cuts = {
        choose_cut(blocks, Compaction(max_messages=keep + 2, keep_messages=keep), room, **by)
        for keep in range(7)
        for room in range(2 * total_bytes(blocks) + 2)
        for by in ({}, {"by_last_run": True})
    }

    assert cuts == {4, 5}  # After the second result, or after the answer.
    history.compact(4)
    assert [message["role"] for message in history.request()[3:]] == ["user", "assistant", "user"]
    assert Block.objects.exclude(kind="summary").count() == 6


def test_a_worker_never_cuts_a_run_that_has_not_completed(history):
    history.add("user")
    history.answer(*history.propose(1))
    history.propose(1)

    assert possible_cuts(history.load()) == []


def test_what_old_blocks_noted_survives_but_not_what_the_model_had_seen(history):
    history.add("user")
    kept, withdrawn = history.propose(2)
    for call in kept, withdrawn:
        table = {"name": f"t_{call[:8]}", "caveats": []}
        history.answer(call, result_table=table, marks=["long_result"], cases=["a-case"])
    history.add("assistant")
    for _ in range(2):
        history.add("user")
        history.add("assistant")
        history.compact(len(history.load()))
    history.add("correction", {"call": withdrawn}, text="It did not happen.")

    told = history.request()[1]["content"]

    notes = [block.data for block in history.run.blocks]
    assert list(result_tables_in(notes)) == [kept]
    assert "read_result" in offered_builtins(history.run.agent.snapshot, history.run.blocks)
    assert provider_ids_in(history.run.blocks) == {f"p{kept}", f"p{withdrawn}"}
    assert notes[0].keys().isdisjoint(["call", "cases"])
    assert f"for read_result: {kept}" in told
    assert told.endswith(f"Later, about the call {withdrawn}:\n> It did not happen.")


def test_the_record_names_skills_and_the_newest_writes_with_those_of_sub_agents(history):
    run = Run.objects.get()
    writes = [add_write(run, arguments={"memo": "x" * 900, "amount": n}) for n in range(60)]
    task, skill = str(uuid.uuid4()), str(uuid.uuid4())
    child = add_run(run.session.agent, parent=run, root=run, message_id=task)
    add_write(child, arguments={"payee": "Globex"}, state="unknown")
    tools = {str(write.pk): "ledger.pay" for write in writes} | {task: "ask", skill: "load_skill"}
    call = {"name": "any", "arguments": '{"name": "month-end"}'}
    history.add("user")
    calls = [{**call, "id": i, "provider_id": i, "tool": tool} for i, tool in tools.items()]
    history.add("assistant", {"calls": calls})
    for call_id in tools:
        history.answer(call_id)
    for _ in range(2):
        history.add("user")
        history.add("assistant")
        cut = len(history.load())
        store_summary(history.run, cut, "Nothing happened.")

    lines = history.request()[1]["content"].splitlines()

    listed = [line for line in lines if "ledger.pay" in line]
    assert f"- {61 - len(listed)} earlier ones are not listed." in lines
    assert len(listed) <= 50
    assert "amount=59" in listed[-2]
    assert ("Globex" in listed[-1], listed[-1].endswith("unknown.")) == (True, True)
    assert lines[-1].endswith('load again before use: ["month-end"].')


def test_a_summary_of_blocks_that_another_has_replaced_is_dropped(history):
    for kind in ["user", "assistant"] * 3:
        history.add(kind)
    history.load()

    store_summary(history.run, 2, "First")
    store_summary(history.run, 4, "Second")

    assert [block.text for block in session_blocks(history.run.session_id)] == [
        "First",
        *history.texts[2:],
    ]


def test_no_summary_outlives_the_blocks_of_a_deleted_conversation(history):
    history.add("user")
    history.add("assistant")
    history.load()
    Block.objects.all().delete()

    store_summary(history.run, 2, "What was said")

    assert not Block.objects.exists()


def test_archived_blocks_are_not_even_looked_at(history):
    for _ in range(200):
        history.add("user")
    Block.objects.update(archived_by=1)
    if connection.vendor == "postgresql":
        connection.cursor().execute(f"ANALYZE {Block._meta.db_table}")

    live = Block.objects.filter(session=history.run.session_id, archived_by=None).order_by("pk")

    assert "live_blocks" in live.explain()
