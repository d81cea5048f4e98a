import io
import random

import pytest

from agents.bundles.files import MAX_BUNDLE_MB, read_archive
from agents.models import Agent, ReviewRequest
from config.core.archives import MB, write_archive
from config.core.models import AuditEntry
from config.serving.limits import FORM_BYTES
from mcp_servers.models import McpServer
from tests.support import builders
from tests.support.ledger import Ledger


def bundle(more="", prompt="Pay."):
    settings = f"slug: payments\nname: Payments\nmodel: {{name: main}}\n{more}"
    return write_archive({"agent.yaml": settings.encode(), "AGENTS.md": prompt.encode()})


def ledger_with(keys):
    return bundle(f"mcp_servers: [{{name: ledger, {keys}}}]\n")


@pytest.fixture
def watched():
    """A server that is not in the catalogue, and notes the headers that reach it."""

    class Watched(Ledger):
        seen = []

        def application(self):
            inner = super().application()

            async def application(scope, receive, send):
                self.seen.extend(scope.get("headers", ()))
                await inner(scope, receive, send)

            return application

    with Watched() as running:
        yield running


def test_the_draft_or_a_version_is_downloaded_without_secrets(operator, draft):
    builders.publish(draft)
    builders.change(draft, prompt="Newer.")

    response = operator.get("/agents/payments/bundle?version=1", accept="application/zip")
    files = read_archive(io.BytesIO(response.content))
    assert response["Content-Disposition"] == 'attachment; filename="payments-v1.zip"'
    assert files["AGENTS.md"] == b"You pay suppliers.\n"
    assert not any(secret in files["agent.yaml"] for secret in (b"sk-stored", b"t0ken-x"))
    archive = operator.get("/agents/payments/bundle").content
    assert read_archive(io.BytesIO(archive))["AGENTS.md"] == b"Newer.\n"
    assert operator.post("/bundles", archive).body["changes"] == []
    assert operator.get("/agents/payments/bundle?version=2").status_code == 404


def test_a_dry_run_changes_nothing_and_its_digest_binds_the_import(operator, draft):
    entries = AuditEntry.objects.count()
    preview = operator.post("/bundles?dry_run=true", bundle()).body
    confirm = f"/bundles?previewed={preview['digest']}"
    assert operator.post("/bundles?dryrun=true", bundle()).body["field"] == "dryrun"
    assert operator.post(confirm, bundle(prompt="Pay twice.")).status_code == 409
    assert operator.post(f"{confirm}&publish=true", bundle()).status_code == 409
    assert AuditEntry.objects.count() == entries

    builders.change(draft, standing_notes="Written meanwhile.")
    assert operator.post(confirm, bundle()).body["code"] == "preview_outdated"
    builders.change(draft, standing_notes="")
    assert operator.post(confirm, bundle()).body["changes"] == preview["changes"] != []
    assert Agent.objects.get().prompt == "Pay."


def test_a_broken_bundle_names_file_line_and_key(operator):
    refused = operator.post("/bundles", bundle("max_stpes: 3\nrequires_review: maybe\n"))
    assert refused.body["problems"] == [
        "agent.yaml, line 5, requires_review: Write true or false.",
        "agent.yaml, line 4, max_stpes: There is no such key. Did you mean “max_steps”?",
    ]
    assert "undamaged zip" in operator.post("/bundles", b"not a zip").body["detail"]
    assert operator.call("POST", "/bundles").status_code == 400


def test_an_operator_contacts_nothing_and_learns_nothing_of_the_environment(
    operator, draft, watched, monkeypatch
):
    keys = f"url: {watched.url}, token_env: ERP_TOKEN"
    archives = [ledger_with(keys), bundle(f"mcp_servers: [{{name: new, {keys}}}]\n")]

    def answers():
        return [operator.post("/bundles?update_live=1&connect=1", each).body for each in archives]

    unset = answers()
    monkeypatch.setenv("ERP_TOKEN", "erp-secret")
    assert answers() == unset
    assert all("needs the role integrators" in answer["detail"] for answer in unset)
    assert watched.seen == []


def test_a_dry_run_sends_a_token_to_a_new_address_only_when_told(rest, draft, watched, monkeypatch):
    monkeypatch.setenv("ERP_TOKEN", "erp-secret")
    both = rest("operator", "integrators")
    archive = bundle(f"mcp_servers: [{{name: new, url: {watched.url}, token_env: ERP_TOKEN}}]\n")

    [problem] = both.post("/bundles?dry_run=1", archive).body["problems"]
    assert f"contacts {watched.url}. That sends it the value of ERP_TOKEN." in problem
    assert watched.seen == []

    preview = both.post("/bundles?dry_run=1&connect=1", archive).body
    assert (b"authorization", b"Bearer erp-secret") in watched.seen
    assert McpServer.objects.count() == 1
    assert (
        both.post(f"/bundles?connect=1&previewed={preview['digest']}", archive).status_code == 200
    )
    assert McpServer.objects.get(name="new").token == "erp-secret"


def test_an_import_skips_no_review(rest, publisher, draft):
    everything = rest("operator", "integrators", "publishers")
    archive = ledger_with("tools: {pay: {effect: read, approval: none}}")

    done = everything.post("/bundles?update_live=1&publish=1", archive).body
    assert (done["version"], done["needs_review"]) == (None, True)
    assert builders.tool("ledger.pay").effect == "write"
    assert Agent.objects.get().current_version is None
    assert {row.kind for row in ReviewRequest.objects.all()} == {"publish", "mark_as_read"}


def test_an_operator_who_publishes_asks_for_a_review(operator, draft):
    done = operator.post("/bundles?publish=1", bundle()).body
    assert ReviewRequest.objects.get(pk=done["review"]).snapshot.prompt == "Pay."
    assert Agent.objects.get().current_version is None


def test_an_upload_has_the_bundles_limit_and_other_requests_their_own(agent, api):
    operator = api("operator", "operators")
    builders.change(agent, owner=operator.user)
    files = read_archive(io.BytesIO(bundle())) | {"scan.pdf": random.Random(1).randbytes(5 * MB)}
    large = write_archive(files)

    assert operator.post("/bundles", content=large).status_code == 200
    assert operator.post("/agents", content=large).status_code == 413
    refused = operator.post("/bundles", content=bytes(MAX_BUNDLE_MB * MB + FORM_BYTES + 1))
    assert (refused.status_code, refused.json()["detail"]) == (413, "A bundle holds at most 50 MB.")
