"""Moving an embedded installation to PostgreSQL, in one transaction of the target."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import dj_database_url
import psycopg
from django.conf import settings
from django.contrib.contenttypes.models import ContentType
from django.core.management import CommandError, call_command
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections, transaction
from django.db.utils import ConnectionHandler
from django.utils import timezone

from config.accounts.caller import Caller
from config.core import audit, presence
from config.core.key_rotation import require_readable_secrets
from config.core.models import Installation
from config.core.setup import SETUP_LOCK_ID, bring_up_to_date
from config.serving.backups import tables
from config.serving.backups.embedded import refuse_newer_database, state_of_chain
from sessions.restored import halt_unfinished_work


def move_to_postgres(url: str, *, actor: Caller) -> list[str]:
    """Gives the lines to print."""
    source = connections[DEFAULT_DB_ALIAS]
    with closing(_connect(url)) as target, presence.alone_in_home():
        reached = target.connection.info
        place = f"{reached.host}:{reached.port}/{reached.dbname}"
        note = (
            f"This home's data was moved to PostgreSQL ({place}): set DATABASE_URL. If the move "
            "was interrupted and that database is empty, run move_to_postgres again."
        )
        presence.refuse_half_a_restore()
        if presence.retirement_note() not in ("", note):
            raise CommandError(presence.retirement_note())
        _claim(target)
        refuse_newer_database()
        bring_up_to_date()
        tables.refuse_strange_tables(source)
        details = {"to": place}
        installation = Installation.objects.get()
        audit.record("installation.moving", installation, actor=actor.username, details=details)
        chain = state_of_chain()
        try:
            with _as_default(target), transaction.atomic():
                rows = _fill(source, target, chain)
                # Before the commit, so that at no moment can both send.
                presence.retire(settings.HOME, note)
        except (DatabaseError, psycopg.Error) as error:
            raise CommandError(f"The move failed: {_first_line(error)}") from None
        # In case someone removes the note, or copies the database file without it.
        halt_unfinished_work(timezone.now(), actor=actor, moved_to=place)
    count = len(tables.all_tables())
    return [f"Moved {rows:,} rows of {count} tables to {place}. Counts and digests agree.", chain]


def _connect(url: str) -> Any:
    try:
        if not url.startswith(("postgres://", "postgresql://")):
            raise ValueError
        config: Any = dj_database_url.parse(url)
    except ValueError:
        raise CommandError("Name the target as postgresql://USER@HOST/NAME.") from None
    config["OPTIONS"] = {"connect_timeout": 5, **config.get("OPTIONS", {})}
    if not config["NAME"]:
        raise CommandError("The address names no database.")
    target = ConnectionHandler({DEFAULT_DB_ALIAS: config})[DEFAULT_DB_ALIAS]
    try:
        target.ensure_connection()
    except DatabaseError as error:
        raise CommandError(f"PostgreSQL does not answer: {_first_line(error)}") from None
    return target


def _claim(target: Any) -> None:
    """Until the connection closes, a server that starts on the target waits."""
    with target.cursor() as cursor:
        cursor.execute(
            "SELECT pg_try_advisory_lock(%s), current_setting('server_encoding')", [SETUP_LOCK_ID]
        )
        is_ours, encoding = cursor.fetchone()
    if not is_ours or target.introspection.table_names():
        raise CommandError("The target database is in use. Give a new one, with no tables.")
    if encoding != "UTF8":
        raise CommandError(f"The target database's encoding is {encoding}. It must be UTF8.")


def _fill(source: Any, target: Any, chain: str) -> int:
    call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
    tables.empty_tables(target)
    rows = sum(tables.copy_table(table, source, target) for table in tables.all_tables())
    tables.copy_sequences(source, target)
    target.check_constraints()
    with target.cursor() as cursor:
        for table in tables.all_tables():
            cursor.execute(f"ANALYZE {target.ops.quote_name(table._meta.db_table)}")
    require_readable_secrets()
    if (moved := state_of_chain()) != chain:
        raise CommandError(f"The copy of the audit chain differs. {moved}")
    return rows


@contextmanager
def _as_default(database: Any) -> Iterator[None]:
    """Migrations and the chain's check know only the default connection."""
    before = connections[DEFAULT_DB_ALIAS]
    connections[DEFAULT_DB_ALIAS] = database
    ContentType.objects.clear_cache()
    try:
        yield
    finally:
        connections[DEFAULT_DB_ALIAS] = before
        ContentType.objects.clear_cache()


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
