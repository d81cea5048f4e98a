"""A demo that people have used is backed up, moved and restored, by the real commands."""

import json
import re
import sqlite3
import uuid
import zipfile
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from ipaddress import IPv4Address

import httpx
import pytest

from agents.examples.books import Books
from agents.examples.hosting import hosted, listen
from agents.examples.ledger import LEDGER, ledger_application
from agents.examples.payables import Payables
from agents.examples.stand_in import stand_in_application
from agents.llm.stand_in_name import STAND_IN_MODEL
from tests.agents.test_demo import LARGE, PAID, SEVERAL, SMALL, Demo, visiting
from tests.support.environment import eventually
from tests.support.server import Server, manage
from tests.support.starting import own_home

pytestmark = pytest.mark.long

SEARCH, FOUND = "Who must sign a large payment?", "the person who asked does not count"
UPLOAD = "payee,amount\n港口货运,12345678901234567.10\n".encode()
BOOKKEEPING = {"core_audithead", "core_installation", "sqlite_sequence"}


def rows_in(home, name="countersign.sqlite3"):
    """By table, every row as a set of (column, value)."""
    with closing(sqlite3.connect(home / name)) as database:
        database.row_factory = sqlite3.Row
        database.execute("BEGIN")
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {
            table: {
                frozenset(dict(row).items()) for row in database.execute(f'SELECT * FROM "{table}"')
            }
            for (table,) in tables
        }


def as_sqlite_has_it(value):
    for kind, convert in (
        (datetime, lambda: str(value.astimezone(UTC).replace(tzinfo=None))),
        (date | IPv4Address, lambda: str(value)),
        (timedelta, lambda: value // timedelta(microseconds=1)),
        (uuid.UUID, lambda: value.hex),
        (Decimal, lambda: float(value)),
        (dict | list, lambda: json.dumps(value)),
    ):
        if isinstance(value, kind):
            return convert()
    return value


def rows_in_postgres(database):
    found = {}
    with database.connect() as connection:
        for (table,) in database.run("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
            cursor = connection.execute(f'SELECT * FROM "{table}"')
            names = [column.name for column in cursor.description]
            cells = (zip(names, map(as_sqlite_has_it, row), strict=True) for row in cursor)
            found[table] = {frozenset(c for c in row if c[0] != "lexemes") for row in cells}
    return found


def lacking(wanted, found):
    return {
        table: [dict(row) for row in rows - found[table]]
        for table, rows in wanted.items()
        if rows - found[table] and table not in BOOKKEEPING
    }


def run(*args, home):
    done = manage(*map(str, args), env=own_home(home))
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout if done.returncode == 0 else f"Refused. {done.stderr}"


def link_of(demo, username):
    return re.search(rf"  {username} .*(http\S+)", demo.output)[1]


def same_person(person, server):
    person.base_url = f"{server.url}/api/v1"
    return person


@contextmanager
def other_systems(home, server):
    """The demo's ledger and model where they were, for a server that is no demo."""
    ports, books = json.loads((home / "demo.json").read_text())["ports"], home / "ledger.sqlite3"

    def keys():
        return httpx.get(f"{server.url}/.well-known/jwks.json", trust_env=False).json()

    with ExitStack() as running:
        for name, application in (
            (LEDGER, ledger_application(Books(books), Payables(books), keys)),
            (STAND_IN_MODEL, stand_in_application()),
        ):
            listener = running.enter_context(listen(preferred=ports[name][0], reserved=0))
            running.enter_context(hosted(application, listener))
        yield


@pytest.mark.timeout(1500)
def test_every_row_and_file_is_kept_and_both_copies_can_be_used(tmp_path, erp_postgres):
    demo, file = Demo(tmp_path), tmp_path / "backup.zip"
    home, url = demo.home / "demo", erp_postgres.url.replace("reader@", "postgres@")
    with (
        visiting(demo, "requester", "approver1", "approver2") as (requester, first, second),
        httpx.Client(trust_env=False) as browser,
    ):
        eventually(lambda: not demo.rows("SELECT id FROM agents_revision WHERE NOT is_indexed"))
        browser.get(link_of(demo, "requester"))
        upload = requester.post("/files", files={"file": ("payees.csv", UPLOAD)}).json()
        talk = requester.ask(SEARCH, files=[upload["id"]])["session"]
        several = requester.ask(SEVERAL)
        paid, withdrawn, rejected = several["approvals"]
        requester.approve(paid)
        requester.post(f"/approvals/{withdrawn['id']}/withdraw").raise_for_status()
        first.reject(rejected)
        requester.finished(several)
        waiting = [requester.ask(SMALL), requester.ask(LARGE)]
        small, large = (each["approvals"][0] for each in waiting)
        first.approve(large)
        said = requester.messages(talk)
        (home / "notes").mkdir()
        (home / "notes" / "说明.txt").write_bytes(UPLOAD)

        before, books = rows_in(home), rows_in(home, "ledger.sqlite3")
        assert "whoever has it can read every secret" in run("backup", file, home=home)
        kept = {table: rows & before[table] for table, rows in rows_in(home).items()}
        requester.approve(small)  # The backup does not know that it was paid.
        requester.finished(waiting[0])
        assert "Stop it first" in run("restore", file, "--replace", home=home)
        assert "Stop it first" in run("move_to_postgres", url, home=home)
        assert demo.stop() == 0

        def is_as_before(server):
            assert "requester" in browser.get(f"{server.url}/accounts/profile/").text
            assert same_person(requester, server).messages(talk) == said
            assert FOUND in requester.ask(SEARCH)["output"]

        # The move. The id of a deleted row must not be given out again.
        with closing(sqlite3.connect(home / "countersign.sqlite3")) as database, database:
            database.execute("INSERT INTO auth_group (id, name) VALUES (900, 'gone')")
            database.execute("DELETE FROM auth_group WHERE id = 900")
        source = rows_in(home)
        assert "The audit chain is whole" in run("move_to_postgres", url, home=home)
        moved = rows_in_postgres(erp_postgres)
        assert all(re.match("sqlite_|agents_passage_words", name) for name in source.keys() - moved)
        assert lacking({table: source[table] for table in moved}, moved) == {}
        [(added,)] = lacking(moved, source).values()
        assert added["action"] == "installation.moving"
        assert erp_postgres.run("SELECT nextval('auth_group_id_seq')") == [(901,)]
        assert "is in use" in run("move_to_postgres", url, home=home)
        assert "was moved to PostgreSQL" in run("serve", "--port", demo.port, home=home)
        assert not demo.rows("SELECT id FROM agent_sessions_toolcall WHERE state = 'pending'")
        # A server that is no demo has another name for the cookie.
        browser.cookies.set("countersign", browser.cookies["countersign_demo"])
        server = Server(tmp_path / "moved.log", env=own_home(home) | {"DATABASE_URL": url})
        with other_systems(home, server), server:
            is_as_before(server)
            same_person(second, server).approve(large)
            assert "approved by approver1, approver2" in requester.finished(waiting[1])["output"]
        assert "Traceback" not in server.output

        # The restore, on another machine.
        (tmp_path / "other").mkdir()
        restored = Demo(tmp_path / "other")
        new_home = restored.home / "demo"
        assert "Writes marked unknown: 2. Runs ended: 2." in run("restore", file, home=new_home)
        for name in ("keys.json", "demo.json", "notes/说明.txt"):
            assert (new_home / name).read_bytes() == (home / name).read_bytes()
        assert rows_in(new_home, "ledger.sqlite3") == books
        assert any(("data", UPLOAD) in row for row in kept["core_blob"])
        changed = lacking(kept, rows_in(new_home))
        calls, runs = ({uuid.UUID(x["id"]).hex for x in xs} for xs in ((small, large), waiting))
        assert {row["id"] for row in changed.pop("agent_sessions_toolcall")} == calls
        assert {row["id"] for row in changed.pop("agent_sessions_run")} == runs
        assert {row["call_id"] for row in changed.pop("agent_sessions_approvergroup")} <= calls
        assert all(row["due_at"] for row in changed.pop("agent_sessions_batchnotice"))
        assert changed == {}
        with restored:
            is_as_before(restored)
            assert requester.approve(small).status_code == 409
            requester.record(small, happened=False).raise_for_status()
            assert requester.ask(SMALL)["calls"][-1]["status"] == "denied"
            browser.get(link_of(restored, "admin"))
            page = browser.get(f"{restored.url}/admin/agents/stopswitch/").text
            form = {"csrfmiddlewaretoken": browser.cookies["csrftoken"], "checked": "on"}
            browser.post(restored.url + re.search(r'action="(\S+/lift/)"', page)[1], data=form)
            again = requester.ask(SMALL)
            requester.approve(again["approvals"][0])
            requester.finished(again)
            assert requester.ask(PAID)["output"].count("| B-1001 |") == 1
        assert "Traceback" not in restored.output

    assert file.stat().st_mode & 0o077 == 0
    assert "With --replace" in run("restore", file, home=new_home)
    assert "after the backup: 2," in run("restore", file, "--replace", home=new_home)
    [later] = new_home.glob("before-restore-*/writes-since-backup.jsonl")
    listed = [json.loads(line) for line in later.read_text().splitlines()]
    assert [(json.loads(each["arguments"])["bill"], each["state"]) for each in listed] == [
        ("B-1003", "unknown"),
        ("B-1001", "succeeded"),
    ]
    assert "A restore replaced this data" in run("verify_audit", home=later.parent)
    assert not [name for name in zipfile.ZipFile(file).namelist() if name.endswith(("lock", "wal"))]
