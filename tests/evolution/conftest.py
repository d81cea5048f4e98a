import threading

import pytest
from django.db import connection

from config.core import database


@pytest.fixture(scope="session", autouse=True)
def _close_the_engines_connections(django_db_setup):
    """Evaluations run the engine in this process, and PostgreSQL drops no database in use."""
    yield
    count = database._threads._max_workers
    one_on_each_thread = threading.Barrier(count, timeout=30)

    def close(_number):
        one_on_each_thread.wait()
        connection.close()

    list(database._threads.map(close, range(count)))
