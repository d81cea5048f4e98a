import pytest
from django.test import Client
from playwright.sync_api import expect

from agents.bundles.files import read_files
from agents.models import Agent
from config.core.archives import write_archive
from config.core.console.base import page_of
from tests.support import builders

IMPORT = "/admin/agents/agent/import/"


@pytest.mark.parametrize("role", ["publishers", "integrators", "auditors"])
def test_every_role_exports_and_only_operators_import(agent, role):
    client = Client()
    client.force_login(builders.person("person", role), "config.accounts.roles.RoleBackend")
    assert client.get(IMPORT).status_code == client.post(IMPORT).status_code == 403
    assert (
        client.get(page_of(agent, "export"), {"version": ""})["Content-Type"] == "application/zip"
    )
    assert client.get(page_of(agent, "export"), {"version": 2}).status_code == 404


def test_an_operator_exports_edits_previews_and_imports(agent, server, open_page, tmp_path):
    operator = builders.person("operator", "operators")
    builders.change(agent, owner=operator)
    page = open_page(server, operator)
    page.goto(page_of(agent, "export"))
    page.get_by_label("Export", exact=True).select_option("1")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == "payments-v1.zip"
    files = read_files(download.value.path()) | {"AGENTS.md": b"You pay <b>suppliers</b>.\r\n"}

    def preview(name, more):
        edited = files | {"agent.yaml": files["agent.yaml"] + more}
        (tmp_path / name).write_bytes(write_archive({f"pay/{n}": d for n, d in edited.items()}))
        page.get_by_label("Bundle", exact=True).set_input_files(tmp_path / name)
        page.get_by_role("button", name="Preview").click()

    page.get_by_role("link", name="Import a bundle").click()
    outcome, confirm = page.locator("#outcome"), page.get_by_role("button", name="Import")
    preview("broken.zip", b"capz: []\n")
    expect(outcome).to_contain_text("capz: There is no such key.")

    rule = b"approval_rules: [{tool: ledger.pay, mode: none}]\n"
    preview("first.zip", rule)
    expect(outcome).to_contain_text("may let more through")
    expect(outcome.locator("ins")).to_have_text("You pay <b>suppliers</b>.")
    builders.change(agent, description="Written meanwhile")
    confirm.click()
    expect(outcome).to_contain_text("Preview it again")
    assert not agent.approval_rules.exists()

    preview("second.zip", rule)
    expect(outcome).to_contain_text("description from “Written meanwhile” to nothing")
    confirm.click()
    expect(page.get_by_text("Imported into the draft.")).to_be_visible()
    assert Agent.objects.get(approval_rules__mode="none").prompt == "You pay <b>suppliers</b>."
