"""What a restore refuses, and what it does to work that was unfinished."""

import json
import sqlite3
import zipfile
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest
from django.contrib.auth.models import Group
from django.core.management import CommandError, call_command
from django.utils import timezone

from agents.models import StopSwitch
from agents.switches import lift_stop_switch, set_stop_switch
from config.accounts.caller import Caller
from config.core import presence
from config.core.audit import verify_chain
from config.core.errors import Conflict
from config.core.home import DATABASE_FILE, load_keys
from config.core.models import Notice
from config.core.notifications.outbox import queue_webhook
from config.serving.backups import restoring, tables
from config.serving.backups.archive import unpack_backup, write_backup
from sessions.engine.leases import lapsed_runs
from sessions.models import ToolCall, Trigger
from sessions.triggers.sweeping import sweep
from tests.support.builders import person
from tests.support.connecting import browser_of
from tests.support.server import manage
from tests.support.starting import own_home
from tests.support.writes import add_run, add_write


@pytest.fixture
def home(tmp_path, settings):
    settings.HOME = tmp_path / "home"
    load_keys(settings.HOME)
    execute(settings.HOME, "CREATE TABLE old (x)")
    return settings.HOME


def execute(home, statement):
    with closing(sqlite3.connect(home / DATABASE_FILE)) as database, database:
        return database.execute(statement).fetchall()


def rewritten(good, members=(), **manifest):
    path = good.with_name("other.zip")
    with zipfile.ZipFile(good) as source, zipfile.ZipFile(path, "w") as target:
        contents = {name: source.read(name) for name in source.namelist()} | dict(members)
        contents["manifest.json"] = json.dumps(json.loads(contents["manifest.json"]) | manifest)
        for name, data in contents.items():
            target.writestr(name, data)
    return path


def test_a_damaged_foreign_or_newer_file_is_refused(home, tmp_path):
    files = write_backup(good := tmp_path / "good.zip").files

    def refusal(path):
        with pytest.raises(CommandError) as refused:
            unpack_backup(path, tmp_path / "unpacked")
        return str(refused.value)

    assert "does not match its checksum" in refusal(rewritten(good, {"home/keys.json": "{}"}))
    assert "damaged" in refusal(rewritten(good, files=files | {"gone": "0"}))
    assert "lacks the database" in refusal(rewritten(good, files={}))
    assert "outside the home" in refusal(rewritten(good, files=files | {"../up": "0"}))
    assert "not a backup of Countersign" in refusal(rewritten(good, format="other"))
    assert "newer release" in refusal(rewritten(good, version=2))
    good.write_bytes(good.read_bytes()[:-40])
    assert "damaged" in refusal(good)


@pytest.mark.timeout(400)
def test_an_older_backup_is_migrated_and_a_newer_one_changes_nothing(tmp_path, settings):
    old, new = tmp_path / "old", tmp_path / "new"
    assert "There is no database" in manage("backup", str(tmp_path), env=own_home(old)).stderr
    manage("migrate", "core", "0001", env=own_home(old)).check_returncode()
    manage("backup", str(tmp_path), env=own_home(old)).check_returncode()
    [file] = tmp_path.glob("countersign-*.zip")
    new.mkdir()
    (new / DATABASE_FILE).write_bytes(b"damaged" * 1000)

    done = manage("restore", str(file), "--replace", env=own_home(new))

    assert "The audit chain is whole" in done.stdout, done.stderr
    assert execute(new, "SELECT scope FROM agents_stopswitch") == [("all_writes",)]
    execute(old, "INSERT INTO django_migrations VALUES (900, 'core', '9999_later', '2099-01-01')")
    settings.HOME = old
    write_backup(newer := tmp_path / "newer.zip")
    before = sorted(new.iterdir()), (new / DATABASE_FILE).read_bytes()
    assert "A newer release" in manage("restore", str(newer), "--replace", env=own_home(new)).stderr
    assert (sorted(new.iterdir()), (new / DATABASE_FILE).read_bytes()) == before


@pytest.mark.parametrize("moves", range(1, 7))
def test_an_interrupted_swap_lets_nothing_start_and_loses_nothing(home, monkeypatch, moves):
    def contents(folder):
        return [(folder / name).read_bytes() for name in (DATABASE_FILE, "keys.json")]

    def swap():
        load_keys(home)  # As every command does.
        load_keys(staging := home / "restoring")
        execute(staging, "CREATE TABLE IF NOT EXISTS new (x)")
        return contents(staging), restoring._swap(home, staging)

    def replace_until_the_power_fails(path, target):
        moved = real(path, target)
        if moved.parent.name != "restoring" and next(left) == 1:
            raise KeyboardInterrupt
        return moved

    old, real, left = contents(home), Path.replace, iter(range(moves, 0, -1))
    with monkeypatch.context() as patched:
        patched.setattr(Path, "replace", replace_until_the_power_fails)
        with pytest.raises(KeyboardInterrupt):
            swap()
    with pytest.raises(CommandError, match="was interrupted"):
        presence.enter_home()

    new, aside = swap()

    assert (contents(home), contents(aside)) == (new, old)


def test_a_database_that_any_process_has_open_is_in_use(home):
    with closing(sqlite3.connect(home / DATABASE_FILE)) as worker:
        worker.executescript("PRAGMA journal_mode=WAL; SELECT * FROM old")
        with pytest.raises(CommandError, match="Stop it first"), presence.alone_in_home():
            pass


@pytest.mark.parametrize(("name", "fault"), [("a\0", "NUL"), ("a" * 151, "longer than 150")])
def test_a_move_names_the_text_that_postgres_cannot_store(name, fault):
    with pytest.raises(CommandError, match=f"auth_group.name of row 7: .*{fault}"):
        tables._for_postgres(Group._meta.concrete_fields, (7, name))


def test_nothing_unfinished_goes_on_until_a_person_has_checked(agent):
    publisher, now = person("publisher", "publishers"), timezone.now()
    actor = Caller.of(publisher)
    set_stop_switch("all_writes", "", reason="Month end", actor=actor)
    run = add_run(agent, status="running")
    states = ["pending", "approved", "sending", "succeeded"]
    calls = [add_write(run, state=state, answered=state == "succeeded") for state in states]
    calls.append(add_write(run, state="approved", is_write=False, layer=5, answered=False))
    queue_webhook("once", "https://receiver.invalid/", "secret", event="approval.outcome", data={})
    schedule = {"kind": "schedule", "cron": "0 * * * *", "time_zone": "UTC", "acts_as": publisher}
    trigger = agent.triggers.create(name="Hourly", message="Pay", **schedule)
    Trigger.objects.update(next_at=now - timedelta(hours=2))

    call_command("halt_restored")
    sweep()

    after = [ToolCall.objects.get(pk=call.pk).state for call in calls]
    assert after == ["unknown", "unknown", "unknown", "succeeded", "unknown"]
    run.refresh_from_db()
    assert (run.status, lapsed_runs()) == ("failed", [])
    assert "restored from a backup" in run.error
    assert (Notice.objects.get().state, trigger.firings.count()) == ("failed", 0)
    verify_chain()

    switch, browser = StopSwitch.objects.get(), browser_of(publisher)
    assert "could be made twice" in browser.get("/admin/").text
    with pytest.raises(Conflict, match="in the console"):
        lift_stop_switch(switch, actor=actor)
    browser.post(f"/admin/agents/stopswitch/{switch.pk}/lift/")
    assert StopSwitch.objects.exists()
    browser.post(f"/admin/agents/stopswitch/{switch.pk}/lift/", {"checked": "on"})
    assert "could be made twice" not in browser.get("/admin/").text
