"""Starting the server, and each command that calls no model."""

from django.db import connection

from config.accounts.models import User
from sessions.models import Run
from tests.bench.everyday import inputs
from tests.support.databases import postgres_data
from tests.support.server import Server
from tests.support.starting import own_home

SERVE_LIMIT, COMMAND_LIMIT = 3, 1.5


def measure(site):
    site.server.stop()
    with site.clock.once("`serve` until ready", limit=SERVE_LIMIT):
        site.server.start()
    fresh = Server(site.folder / "new.log", env=own_home(site.folder / "new"))
    with site.clock.once("`serve` on a new home, until ready"):
        fresh.start()
    fresh.stop()

    def timed(*arguments, says, about="", limit=None, **env):
        with site.clock.once(f"`{arguments[0]}`{about}", limit=limit):
            output = site.command(*arguments, **env)
        assert says in output, output

    timed("help", says="import_agent", limit=COMMAND_LIMIT)
    timed("issue_token", "requester", says="cs_", limit=COMMAND_LIMIT)
    timed("sign_in_link", "requester", says="/accounts/link/", limit=COMMAND_LIMIT)
    timed("rotate_signing_key", says="key", limit=COMMAND_LIMIT)
    timed("export_agent", "agent1", site.folder / "agent1", says="agent1", limit=COMMAND_LIMIT)
    timed("import_agent", site.folder / "agent1", says="agent1", limit=COMMAND_LIMIT)

    # The work of these grows with what they are given.
    pages, document = site.size(20), site.folder / "contract.docx"
    document.write_bytes(inputs.word_document(pages))
    timed("extract_text", document, says=f"Clause {pages - 1} ", about=f", {pages.both} pages")
    timed("verify_audit", says="is whole")
    copy = site.folder / "person.zip"
    timed("export_person", "requester", copy, says=copy.name, about=", a third of all runs")
    busy = Run.objects.filter(status__in=Run.ACTIVE).values("user")
    leaver = User.objects.filter(username__startswith="person").exclude(pk__in=busy).latest("pk")
    timed("erase_person", leaver.username, "--yes", says="Erased")
    if connection.vendor == "sqlite":
        backup = site.folder / "backup.zip"
        timed("backup", backup, says=backup.name)
        # No server runs on this copy. Beside one, a rotation would wait for its writes.
        restored = own_home(site.folder / "restored")
        timed("restore", backup, says="Restored", **restored)
        timed("halt_restored", says="writes are stopped", **restored)
        timed("rotate_encryption_key", says="retired the old", **restored)
        with postgres_data() as (url, running), running():
            timed("move_to_postgres", f"{url}/postgres", says="digests agree", **restored)
