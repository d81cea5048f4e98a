"""A company's own databases, on servers that the tests start on loopback."""

import getpass
import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import psycopg
import pymysql
import pytest

from tests.support.environment import eventually, free_port, missing, require_program

PASSWORD = "replica-Pa55/w@rd"
"""Of the user `reader`, who may also write: only the connector keeps it from doing so."""


@dataclass
class Database:
    url: str
    connect: object
    password: str = PASSWORD

    def run(self, statement, values=None):
        """As the administrator, and committed. Gives the rows, if there are any."""
        with self.connect() as connection, connection.cursor() as cursor:
            cursor.execute(statement, values)
            return list(cursor.fetchall()) if cursor.description else None


@contextmanager
def _folder():
    """Not under pytest's own, which another user cannot enter."""
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


@contextmanager
def _running(command, folder, connect, *, stop_signal, **options):
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, **options)

    def answers():
        assert process.poll() is None, (folder / "log").read_text()
        with suppress(psycopg.OperationalError, pymysql.OperationalError), connect():
            return True

    try:
        eventually(answers, timeout=90)
        yield
    finally:
        process.send_signal(stop_signal)
        process.wait()


def _postgres_programs():
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=0
    )
    return Path(found).resolve().parent if found else missing("needs PostgreSQL's initdb")


@contextmanager
def postgres_data():
    """Gives the address of a new PostgreSQL, and a context manager in which it runs.

    Leaving that is a crash, from which it recovers if it is entered again.
    """
    programs, port = _postgres_programs(), free_port()
    url = f"postgresql://postgres@127.0.0.1:{port}"
    # PostgreSQL refuses to run as root.
    owner = {"user": "postgres"} if getpass.getuser() == "root" else {}
    with _folder() as folder:
        if owner:
            shutil.chown(folder, **owner)
        setup = [programs / "initdb", "-D", "data", "-U", "postgres", "-E", "UTF8", "--no-locale"]
        subprocess.run([*setup, "--no-sync"], cwd=folder, check=True, capture_output=True, **owner)
        (folder / "data/pg_hba.conf").write_text(
            "host all postgres 127.0.0.1/32 trust\nhost all reader 127.0.0.1/32 scram-sha-256\n"
        )
        command = [programs / "postgres", "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(port)]
        connect = partial(psycopg.connect, url)
        yield (
            url,
            partial(
                _running, [*command, "-k", ""], folder, connect, stop_signal=signal.SIGQUIT, **owner
            ),
        )


@pytest.fixture(scope="session")
def postgres_server():
    """Gives a function that makes an empty database."""

    def connect(name="postgres"):
        return psycopg.connect(f"{url}/{name}", autocommit=True)

    def new_database():
        name = f"erp_{uuid.uuid4().hex[:8]}"
        admin.run(f"CREATE DATABASE {name}")
        database = Database(f"{url.replace('postgres@', 'reader@')}/{name}", lambda: connect(name))
        database.run("ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO reader")
        return database

    with postgres_data() as (url, running), running():
        admin = Database("", connect)
        admin.run(f"CREATE USER reader PASSWORD '{PASSWORD}'")
        yield new_database


@pytest.fixture(scope="session")
def mysql_server():
    """MariaDB, or the MySQL whose mysqld TEST_MYSQL names."""
    port, user = free_port(), f"--user={getpass.getuser()}"

    def connect(name=None):
        return pymysql.connect(
            host="127.0.0.1", port=port, user="root", database=name, autocommit=True
        )

    def new_database():
        name = f"erp_{uuid.uuid4().hex[:8]}"
        admin.run(f"CREATE DATABASE {name} CHARACTER SET utf8mb4 COLLATE utf8mb4_unicode_ci")
        admin.run(f"GRANT ALL ON {name}.* TO reader@'127.0.0.1'")
        return Database(f"mysql://reader@127.0.0.1:{port}/{name}", lambda: connect(name))

    with _folder() as folder:
        common = ["--no-defaults", f"--datadir={folder}/data", user]
        if program := os.environ.get("TEST_MYSQL"):
            setup = [program, *common, "--initialize-insecure"]
        else:
            program = require_program("mariadbd", "/usr/sbin/mariadbd")
            install = require_program("mariadb-install-db")
            setup = [install, *common, "--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run(setup, check=True, capture_output=True)
        listening = ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={folder}/socket"]
        command = [program, *common, *listening, "--loose-mysqlx=OFF"]
        with _running(command, folder, connect, stop_signal=signal.SIGKILL):
            admin = Database("", connect)
            admin.run(f"CREATE USER reader@'127.0.0.1' IDENTIFIED BY '{PASSWORD}'")
            yield new_database


@pytest.fixture
def erp_postgres(postgres_server):
    """An empty database: `.url` and `.password` for the connector, `.run(sql)` to fill it."""
    return postgres_server()


@pytest.fixture
def erp_mysql(mysql_server):
    return mysql_server()
