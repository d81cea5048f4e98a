from datetime import datetime, time
from itertools import islice

import pytest
from django.utils import timezone

from agents.models import Alert
from agents.switches import set_stop_switch
from sessions.models import Firing, Run, Trigger
from sessions.triggers import firing
from sessions.triggers.schedules import Preset, Repeat, in_words, times_after
from sessions.triggers.sweeping import sweep
from tests.support import builders
from tests.triggers.conftest import TRIGGERS, add_trigger, mail_to


def finish_runs():
    Run.objects.update(status="completed", stopped_at=timezone.now())


def reasons():
    return list(Firing.objects.order_by("pk").values_list("reason", flat=True))


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("0,30 2 * * *", "2027-03-27T12:00", ["03-28 01:00", "03-29 00:00"]),
        ("30 2 * * *", "2027-10-30T12:00", ["10-31 00:30", "11-01 01:30"]),
        ("30 2 * * *", "2027-10-31T01:10", ["11-01 01:30", "11-02 01:30"]),
        ("0 * * * *", "2027-10-30T23:30", ["10-31 00:00", "10-31 01:00"]),
    ],
)
def test_a_change_of_the_clocks_neither_drops_nor_repeats_a_time(cron, after, expected):
    times = times_after(cron, "Europe/Berlin", datetime.fromisoformat(f"{after}Z"))

    assert [f"{each:%m-%d %H:%M}" for each in islice(times, 2)] == expected


def test_presets_are_recognised_and_read_as_words():
    for repeat in set(Repeat) - {Repeat.CRON}:
        assert Preset.of(Preset(repeat).cron) == Preset(repeat)
    assert in_words(Preset(Repeat.WEEKLY, time(17, 5), weekday=7).cron) == "Every Sunday at 17:05"
    assert "15" in in_words("*/15 * * * *")


def test_a_bad_schedule_is_refused_by_its_field(first):
    good = {"name": "A", "kind": "schedule", "message": "Go", "cron": "0 9 * * *"}
    crons = ["", "* * * * * *", "61 * * * *", "0 0 30 2 *", "0 0 * * 1#2,3L/0", "0 0 */20 2 1#2"]
    faults = [("cron", cron) for cron in crons] + [("time_zone", "Mars"), ("time_zone", "")]
    for field, value in [*faults, ("message", "x" * 10_001), ("acts_as", "second")]:
        refused = first.post(TRIGGERS, **good | {"time_zone": "UTC", field: value})
        assert (refused.status_code, refused.body["field"]) == (400, field), value


def test_a_time_starts_one_run_through_crashes_edits_and_downtime(first, set_clock, monkeypatch):
    set_clock("2027-06-01T00:30")
    made = add_trigger(first, "0 9,10 * * *", time_zone="Asia/Shanghai")
    sweep()
    assert reasons() == []

    set_clock("2027-06-01T01:00:02")
    first.patch(made["path"], message="Check all bills.")
    with monkeypatch.context() as crashing:
        crashing.setattr(firing.notices, "tell_of_firing", lambda _firing: 1 / 0)
        sweep()
    assert not Run.objects.exists()
    sweep()
    sweep()
    run = Run.objects.get()
    assert (run.user, run.session.title) == (first.user, "Bills · 2027-06-01 09:00")
    assert run.blocks.get().text.startswith("Check all bills.")

    finish_runs()
    set_clock("2027-06-01T00:59:59")  # Another machine's clock is behind.
    first.patch(made["path"], enabled=False)
    first.patch(made["path"], enabled=True)
    set_clock("2027-06-01T01:00:03")
    sweep()
    assert reasons() == [""]

    set_clock("2027-06-09T05:00")
    sweep()
    sweep()
    late = Firing.objects.first()
    assert (late.run.session.title, late.late_since.day) == ("Bills · 2027-06-09 10:00", 1)

    finish_runs()
    set_clock("2027-06-12T20:00")
    sweep()
    assert reasons() == ["", "", "missed"]
    assert Trigger.objects.get().next_at == datetime.fromisoformat("2027-06-13T01:00Z")


def test_times_are_skipped_while_a_run_waits_unless_it_may_overlap(first, set_clock):
    set_clock("2027-06-01T00:30")
    made = add_trigger(first, "0 * * * *")
    for hour in ("01", "02", "03"):
        set_clock(f"2027-06-01T{hour}:00")
        sweep()
        Run.objects.update(status="waiting", stopped_at=timezone.now())
    assert first.call("POST", f"{made['path']}/run", if_match="*").body["code"] == "unfinished"
    assert [mail.subject for mail in mail_to("first")] == [
        "The trigger “Bills” started no run",
        "“Bills” waits for a person (Payments)",
    ]

    first.patch(made["path"], may_overlap=True)
    set_clock("2027-06-01T04:00")
    sweep()

    assert reasons() == ["", "unfinished", "unfinished", ""]
    assert Alert.objects.get().closed_at


def test_rights_are_those_of_the_moment_and_each_cause_is_told_once(first, second, set_clock):
    set_clock("2027-06-01T00:30")
    made, hours = add_trigger(first, "0 * * * *"), iter(range(1, 9))

    def tick():
        set_clock(f"2027-06-01T0{next(hours)}:00")
        sweep()

    first.user.groups.remove(builders.group("payables"))
    tick()
    tick()
    builders.change(first.user, is_active=False)
    tick()
    assert second.patch(made["path"], enabled=True).body["acts_as"] == "second"
    tick()
    set_stop_switch("agent", "payments", reason="Audit", actor=builders.TRUSTED)
    tick()

    assert reasons() == ["not_an_editor", "not_an_editor", "", "agent_stopped"]
    assert Run.objects.get().user == second.user
    assert ["no longer edit" in mail.body for mail in mail_to("first")] == [True]
    assert len(mail_to("second")) == 3
    assert Alert.objects.get(closed_at=None).evidence[0] == "The agent has been stopped."
