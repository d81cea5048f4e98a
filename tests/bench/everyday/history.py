"""What people have done with the agents: rows as runs leave them, written at once."""

import random
import uuid
from collections import Counter, defaultdict
from datetime import timedelta
from decimal import Decimal

from django.utils import timezone

from config.core import audit, exact_json
from sessions.models import (
    ApproverGroup,
    Block,
    Feedback,
    HourlyFigures,
    LastUse,
    Run,
    RunSummary,
    Session,
    Signature,
    TraceStep,
)
from sessions.monitoring.rollups import hour_key, hourly_figures, roll_up
from sessions.outcomes.summaries import runs_summarised, summarise_runs
from tests.bench.everyday import inputs
from tests.support import builders
from tests.support.writes import a_write

TURNS_PER_CONVERSATION = 5
TREASURY = [{"group": "treasury", "quorum": 1}]


def add_runs(agents, people, count):
    """The first agent and the first person each have a third. One run in five makes a payment."""
    past = _Past(agents)
    for _ in range(count // TURNS_PER_CONVERSATION):
        began = timezone.now() - timedelta(days=90) * random.random() - timedelta(hours=1)
        session = past.conversation(_mostly_first(agents), _mostly_first(people), began)
        for turn in range(TURNS_PER_CONVERSATION):
            past.turn(session, began + timedelta(minutes=turn), pays=not random.randrange(5))
    past.store()


def add_conversation(agent, user, turns):
    past, began = _Past([agent]), timezone.now() - timedelta(minutes=turns)
    session = past.conversation(agent, user, began)
    for turn in range(turns):
        past.turn(session, began + timedelta(minutes=turn), pays=turn % 5 == 0)
    past.store()
    summarise()
    return session


def add_waiting_approvals(agent, people, count):
    past, now = _Past([agent]), timezone.now()
    for _ in range(count):
        run = past.run(past.conversation(agent, _mostly_first(people), now), now, "waiting")
        past.payment(run, state="pending", sent_at=None, expires_at=now + timedelta(days=1))
    past.store()


def summarise():
    while Run.objects.filter(needs_summary=True).exclude(status__in=Run.ACTIVE).exists():
        summarise_runs()


def summarise_at_once():
    """For a whole past. A worker adds up hour by hour, which suits the few that it meets."""
    runs_summarised.disconnect(roll_up)
    summarise()
    runs_summarised.connect(roll_up)
    fill_rollups()


def fill_rollups():
    """The product's own sums, written at once."""
    hours, last = defaultdict(Counter), {}
    columns = [field.attname for field in RunSummary._meta.concrete_fields if not field.primary_key]
    for summary in RunSummary.objects.values_list(*columns, named=True).iterator():
        agent, version, hour = key = hour_key(summary)
        hours[key].update(hourly_figures(summary))
        who = agent, version, summary.user_id
        last[who] = max(hour, last.get(who, hour))
    rows = (
        HourlyFigures(agent_id=a, version=v, hour=h, **sums) for (a, v, h), sums in hours.items()
    )
    HourlyFigures.objects.bulk_create(rows, batch_size=1000)
    uses = (LastUse(agent_id=a, version=v, user_id=u, hour=h) for (a, v, u), h in last.items())
    LastUse.objects.bulk_create(uses, batch_size=5000)


def _mostly_first(rows):
    return random.choice(rows) if random.randrange(3) else rows[0]


class _Past:
    def __init__(self, agents):
        for agent in agents:
            agent.refresh_from_db()
        self._approver = builders.person("approver")
        self._rows, self._entries = defaultdict(list), []

    def store(self):
        for model, rows in self._rows.items():
            model.objects.bulk_create(rows, batch_size=2000)
        audit.record_all(self._entries)

    def conversation(self, agent, user, began):
        key, title = uuid.uuid4().hex, inputs.words(4)
        return self._add(Session(user=user, agent=agent, key=key, title=title, updated_at=began))

    def run(self, session, began, status):
        ended = began + timedelta(seconds=0.5 + random.expovariate(0.3))
        run = Run(
            session=session,
            user=session.user,
            version=session.agent.current_version,
            message_id=uuid.uuid4().hex,
            status=status,
            error="The model did not answer." * (status == "failed"),
            started_at=began,
            stopped_at=ended,
            deadline_at=ended,
        )
        self._block(self._add(run), "user", inputs.sentences(2))
        return run

    def turn(self, session, began, *, pays):
        run = self.run(session, began, "completed" if random.randrange(40) else "failed")
        if pays:
            call = self.payment(run, result="paid", answered=True, sent_at=began)
            self._add(Signature(call=call, user=self._approver, approves=True, groups=["treasury"]))
            self._block(run, "tool", call.result, {"call": str(call.pk), "state": call.state})
            for state in ("pending", "approved", "sending", "succeeded"):
                self._entries.append(audit.Entry(f"call.{state}", call, "system", call.arguments))
        if run.status == "completed":
            self._block(run, "assistant", inputs.answer())
        tokens = random.randrange(500, 9000)
        used = {"input_tokens": tokens, "output_tokens": 150, "cost": Decimal(tokens) / 500_000}
        times = {"started_at": began, "ended_at": run.stopped_at}
        self._add(TraceStep(run=run, kind="model", name="main", succeeded=True, **used, **times))
        if not random.randrange(15):
            self._add(Feedback(run=run, liked=bool(random.randrange(3))))

    def payment(self, run, **fields):
        arguments = {"payee": inputs.words(2), "amount": exact_json.Number(inputs.amount())}
        asked = {"mode": "before", "signers": TREASURY, "asked_at": run.started_at}
        names = {"turn": uuid.uuid4(), "fingerprint": uuid.uuid4().hex}
        call = self._add(a_write(run, arguments=arguments, **asked, **names, **fields))
        self._add(ApproverGroup(call=call, name="treasury", opens_at=run.started_at))
        said = {"id": str(call.pk), "provider_id": call.pk.hex, "tool": call.tool}
        said |= {"name": "ledger__pay", "arguments": exact_json.dumps(arguments)}
        self._block(run, "assistant", "", {"calls": [said], "origin": ""})
        return call

    def _block(self, run, kind, text, data=None):
        where = {"session": run.session, "run": run, "message_id": uuid.uuid4().hex}
        self._add(Block(**where, kind=kind, text=text, data=data))

    def _add(self, row):
        self._rows[type(row)].append(row)
        return row
