"""Bringing a database to the state that this release needs."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.core.management import CommandError, call_command
from django.db import OperationalError, connection, transaction
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from config.core import audit, identity, presence
from config.core.fields import WrongEncryptionKey
from config.core.models import AuditHead, Installation

SETUP_LOCK_ID = 0x436F756E74


def prepare_database() -> None:
    """Migrate if needed, or raise CommandError with one line on what is in the way."""
    if connection.vendor == "sqlite":
        presence.enter_home()
    bring_up_to_date()


def needs_migration() -> bool:
    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def bring_up_to_date() -> None:
    _require_connection()
    with one_process_at_a_time():
        if needs_migration():
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)
        create_first_rows()
    try:
        AuditHead.objects.first()
    except WrongEncryptionKey as error:
        raise CommandError(str(error)) from None


@transaction.atomic
def create_first_rows(**_: Any) -> None:
    if Installation._meta.db_table not in connection.introspection.table_names():
        return  # Migrated backwards, or another app alone.
    if Installation.objects.get_or_create(pk=1)[1]:
        audit.start_chain()
        identity.create_signing_key()


@contextmanager
def one_process_at_a_time() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with FileLock(settings.HOME / "setup.lock"):
            yield
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [SETUP_LOCK_ID])
        try:
            yield
        finally:
            cursor.execute("SELECT pg_advisory_unlock(%s)", [SETUP_LOCK_ID])


def _require_connection() -> None:
    if connection.vendor == "sqlite":
        try:
            return connection.ensure_connection()
        except OperationalError as error:
            raise CommandError(f"The database in {settings.HOME} does not open: {error}") from None
    import psycopg

    try:
        # Outside the pool, which would keep trying for its whole time-out and hide the cause.
        return psycopg.connect(**connection.get_connection_params()).close()
    except psycopg.Error as error:
        cause = str(error).splitlines()[0]
        raise CommandError(f"PostgreSQL (DATABASE_URL) does not answer: {cause}") from None
