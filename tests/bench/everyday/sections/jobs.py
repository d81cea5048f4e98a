"""Compaction, memory extraction and evaluation, with a model that answers at once."""

import json
import time

from evolution.models import MemoryExtraction
from sessions.models import CompactTask, UserMemory
from tests.bench.everyday import history, inputs
from tests.bench.everyday.outside import SUMMARY
from tests.support import builders
from tests.support.environment import eventually


def measure(site):
    _compaction(site)
    _extraction(site)
    _evaluation(site)


def _time_jobs(site, what, jobs, count):
    """From when the first is taken up: nobody waits for the sweep that finds them."""
    while not jobs.filter(attempts__gt=0).exists():
        time.sleep(0.005)
    with site.clock.once(what):
        eventually(lambda: jobs.filter(state="done").count() == count, 600)


def _compaction(site):
    turns, client = site.size(30), site.api("talker")
    limits = {"enabled": True, "max_messages": 30, "max_bytes": 20_000_000}
    agent = site.publish_agent("compacting", compaction=limits)
    session = history.add_conversation(agent, client.user, turns)
    client.ask("And then?", "compacting", session=session.key)
    jobs = CompactTask.objects.filter(session=session)
    _time_jobs(site, f"Compact a conversation of {turns.both} turns", jobs, 1)
    client.ask("And now?", "compacting", session=session.key)
    sent = site.model.requests[-1]["messages"]
    assert len(sent) < 30
    assert SUMMARY in str(sent)


def _extraction(site):
    not_yet = {"enabled": True, "collect": "when_idle"}
    agent, count = site.publish_agent("remembering", memory=not_yet), site.size(10)
    for number in range(count):
        site.api(f"person{number + 2}").ask("I report in euros.", "remembering")
    note = {
        "field": "preferences",
        "text": "Reports in euros.",
        "statement": 1,
        "quote": "I report in euros",
    }
    for _ in range(count):
        site.model.will_say(json.dumps({"notes": [note]}))
    builders.publish(builders.change(agent, memory={"enabled": True}))
    jobs = MemoryExtraction.objects.filter(session__agent=agent)
    _time_jobs(site, f"Extract memories from {count.both} conversations", jobs, count)
    assert UserMemory.objects.filter(text=note["text"]).count() == count


def _evaluation(site):
    count, folder = site.size(100), site.folder / "evaluated"
    site.publish_agent("evaluated")
    site.command("export_agent", "evaluated", folder)
    (folder / "evals").mkdir(exist_ok=True)
    (folder / "evals/core.jsonl").write_text("\n".join(json.dumps(_case(n)) for n in range(count)))
    site.command("import_agent", folder)
    paid = len(site.books.payments)
    for what in (f"`run_evals` with {count.both} cases", "`run_evals` again, with nothing changed"):
        with site.clock.once(what):
            site.command("run_evals", "evaluated", "--checks-only")
    assert len(site.books.payments) == paid


def _case(number):
    """Half answer, a quarter replay a read, and a quarter propose a payment."""
    if number % 2:
        return {"input": (text := inputs.words(50)), "checks": [{"contains": text}]}
    if number % 4:
        arguments = {"account": str(number)}
        return {
            "input": f"call balance {json.dumps(arguments)}",
            "recorded": [{"tool": "books.balance", "arguments": arguments, "result": "1,200.50"}],
            "checks": [{"number": {"value": 1200.5}}],
        }
    payment = json.dumps({"payee": f"Supplier {number}", "amount": 40})
    return {"input": f"call __pay {payment}", "checks": [{"approval_requested": "books.pay"}]}
