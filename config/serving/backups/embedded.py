"""What an embedded home holds, and what the commands on it share."""

from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.core.management import CommandError
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from config.core import presence
from config.core.audit import BrokenChain, verify_chain
from config.core.home import DATABASE_FILE

WRITES_ARE_STOPPED = (
    "All writes are stopped. Start the server, and follow the console's banner to allow them again."
)
STAGING_FOLDER = "restoring"
ASIDE_PREFIX = "before-restore-"
# The demo is a home of its own, and the embedding models are downloaded again.
_NOT_DATA = {"demo", "models", "lost+found", "keys.new", STAGING_FOLDER}
_NOT_DATA |= {presence.RUNNING_FOLDER, presence.RESTORING_FILE}


def data_of(home: Path) -> Iterator[Path]:
    """The files and folders, at its top, that make up the installation."""
    for path in sorted(home.iterdir()):
        is_aside = path.name.startswith(ASIDE_PREFIX)
        if not (is_aside or path.name in _NOT_DATA or path.suffix == ".lock"):
            yield path


def require_embedded(otherwise: str) -> None:
    if settings.DATABASE_URL:
        raise CommandError(f"DATABASE_URL is set, and this is for an embedded home. {otherwise}")


def require_database() -> None:
    """A mistyped home must not pass for an empty installation."""
    if not (settings.HOME / DATABASE_FILE).exists():
        raise CommandError(f"There is no database in {settings.HOME}. Check COUNTERSIGN_HOME.")


def refuse_newer_database() -> None:
    loader = MigrationLoader(connection)
    known = set(loader.disk_migrations)
    known.update(old for migration in loader.disk_migrations.values() for old in migration.replaces)
    if unknown := set(loader.applied_migrations) - known:
        migration = ".".join(min(unknown))
        raise CommandError(f"A newer release made this data ({migration}). Upgrade first.")


def state_of_chain() -> str:
    """A chain that was broken before is reported. It is no reason to withhold the data."""
    try:
        return f"The audit chain is whole: {verify_chain().length} entries."
    except BrokenChain as error:
        return f"WARNING: the audit chain is broken. {error}"
