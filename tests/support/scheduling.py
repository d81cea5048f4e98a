"""In which order, and in which of the processes of `pytest -n`, the tests run."""

import pytest


def _stage(item):
    """The shared server stays up, so a test that has the database to itself must come before it.

    The server would take up that test's runs and jobs, or wait on its transaction's lock.
    """
    if "server" in item.fixturenames:
        return "served"
    marker = item.get_closest_marker("django_db")
    if "transactional_db" in item.fixturenames or (marker and marker.kwargs.get("transaction")):
        return "committing"
    if "db" in item.fixturenames or marker:
        return "in a transaction"
    return "long" if item.get_closest_marker("long") else "alone"


def _depends_on_the_database(item):
    """A browser tests our pages, unless it is there to watch several processes at work."""
    if "open_page" in item.fixturenames:
        return "second_server" in item.fixturenames
    return "django_db_setup" in item.fixturenames or _stage(item) not in ("long", "alone")


STAGES = ["long", "in a transaction", "committing", "served", "alone"]


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        stage = _stage(item)
        # A file's tests stay together, since they share its fixtures.
        item.add_marker(pytest.mark.xdist_group(f"{item.path}, {stage}"))
        if _depends_on_the_database(item):
            item.add_marker("database")
    yield
    items.sort(key=lambda item: (STAGES.index(_stage(item)), not item.get_closest_marker("long")))
