"""How a call reads to a business user."""

import pytest
from django.template.loader import render_to_string

from sessions.approvals.steps import step_of
from sessions.models import ToolCall


def shown(**fields):
    call = ToolCall(arguments={}, state="succeeded", **fields)
    return render_to_string("chat/step.html", {"step": step_of(call)})


def test_own_tools_have_plain_names_which_no_servers_tool_can_take():
    assert "Searching the documents" in shown(tool="search_knowledge")
    assert "<code>crm.search_knowledge</code>" in shown(tool="crm.search_knowledge")


def test_a_writes_result_is_shown_as_fields_unless_it_is_held():
    write = {"tool": "shop.refund", "is_write": True, "result": '{"id": "<b>", "amount": 240.50}'}

    page = shown(**write)

    assert ">240.50</span>" in page
    assert ">&lt;b&gt;</bdi>" in page
    assert "240.50" not in shown(**write, mode="after")


@pytest.mark.parametrize("result", ["Paid", "[1]", '{"a":' + "[" * 900 + "]" * 900 + "}"], ids=len)
def test_any_other_result_is_shown_as_it_came(result):
    assert '<pre class="result' in shown(tool="shop.refund", is_write=True, result=result)
