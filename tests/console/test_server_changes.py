"""Pasting servers, accepting a changed tool, and marking a write as a read, in the console."""

import json

from agents.models import ReviewRequest
from config.core.console.base import page_of
from tests.console.forms import fields_of, row_prefix, submit
from tests.support.builders import change, person, tool

PASTE = "/admin/mcp_servers/mcpserver/paste/"


def test_a_pasted_server_has_its_tools_read(integrator, operator, ledger):
    pasted = {"json": json.dumps({"mcpServers": {"ledger": {"url": ledger.url}}})}
    assert operator.post(PASTE, pasted).status_code == 403

    assert "list_accounts" in integrator.post(PASTE, pasted, follow=True).text

    again = integrator.post(PASTE, pasted)
    assert (again.status_code, "already exists" in again.text) == (400, True)


def test_a_changed_tool_shows_the_difference_and_an_integrator_accepts_it(
    draft, integrator, operator
):
    definition = {"description": "Pays <b>twice</b>", "input_schema": {"type": "object"}}
    row = change(tool("ledger.pay"), changed_definition=definition)
    page = integrator.get(page_of(row))
    reviewed = {"reviewed": fields_of(page)["reviewed"]}
    assert "&lt;b&gt;twice" in page.text
    assert operator.post(page_of(row, "accept"), reviewed).status_code == 403

    integrator.post(page_of(row, "accept"), reviewed)

    row.refresh_from_db()
    assert (row.description, row.changed_definition) == ("Pays <b>twice</b>", None)


def test_marking_a_write_as_a_read_waits_for_a_second_person_on_either_page(draft, integrator):
    person("publisher", "publishers")
    row = tool("ledger.pay")

    submit(integrator.get(page_of(row)), effect="read")
    page = integrator.get(page_of(row.server))
    submit(page, {f"{row_prefix(page, row)}effect": "read"})

    assert (tool("ledger.pay").effect, ReviewRequest.objects.get().tool) == ("write", row)
