"""The tests' database: emptying it quickly after a test that commits, and letting go of it."""

import threading

import pytest
from django.contrib.auth.models import Permission
from django.contrib.contenttypes.management import create_contenttypes
from django.contrib.contenttypes.models import ContentType
from django.db import connection
from django.db.models.signals import post_migrate

from config.core import database

NEVER_CHANGED = {ContentType._meta.db_table, Permission._meta.db_table}


def _emptying(*_arguments, **_options):
    tables = sorted(set(connection.introspection.django_table_names()) - NEVER_CHANGED)
    deletions = [f'DELETE FROM "{table}"' for table in tables]
    if connection.vendor == "sqlite":
        return deletions
    # TRUNCATE makes a new file for each table and index. The lock keeps a server's sweeps out.
    locked = ", ".join(f'"{table}"' for table in tables)
    return ["; ".join([f"LOCK {locked}", *deletions])]


def _close_the_engines_connections():
    """Some tests run the engine in this process, and PostgreSQL drops no database in use."""
    count = database._threads._max_workers
    one_on_each_thread = threading.Barrier(count, timeout=30)

    def close(_number):
        one_on_each_thread.wait()
        connection.close()

    list(database._threads.map(close, range(count)))


@pytest.fixture(scope="session")
def django_db_setup(django_db_setup):
    post_migrate.disconnect(create_contenttypes)
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("django.core.management.commands.flush.sql_flush", _emptying)
        yield
    _close_the_engines_connections()
