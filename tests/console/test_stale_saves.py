from config.core.console.base import page_of
from tests.console.forms import fields_of, row_prefix, submit
from tests.support import builders


def test_a_stale_save_is_refused_and_saving_again_keeps_both_changes(
    operator, administrator, draft
):
    mine = operator.get(page_of(draft))
    submit(administrator.get(page_of(draft)), name="<b>Theirs</b>", prompt="Their words.")

    refused = submit(mine, prompt="My words.", description="Mine")

    assert "last saved by administrator" in refused.text
    assert "Their words." in refused.text
    assert "<b>Theirs</b>" not in refused.text
    draft.refresh_from_db()
    assert (draft.prompt, draft.description) == ("Their words.", "")

    assert submit(refused).status_code == 302
    draft.refresh_from_db()
    assert (draft.name, draft.prompt, draft.description) == ("<b>Theirs</b>", "My words.", "Mine")


def test_saving_again_does_not_bring_back_a_tool_or_an_audience(operator, administrator, draft):
    mine = operator.get(page_of(draft))
    balance = builders.tool("ledger.balance")
    submit(administrator.get(page_of(draft)), tools=[balance.pk], open_to_everyone=None)

    submit(submit(mine, description="Mine"))

    draft.refresh_from_db()
    assert (draft.description, draft.open_to_everyone) == ("Mine", False)
    assert [binding.tool for binding in draft.tool_bindings.all()] == [balance]


def test_a_stale_tool_row_refuses_the_whole_server_form(integrator, draft):
    tool = builders.tool("ledger.balance")
    page = integrator.get(page_of(tool.server))
    builders.change(tool, effect="write")

    refused = submit(page, {row_prefix(page, tool) + "timeout_seconds": 7}, description="Books")

    assert "someone else changed “ledger.balance”" in refused.text
    assert builders.tool("ledger.balance").server.description == ""
    submit(refused)
    tool = builders.tool("ledger.balance")
    assert (tool.effect, tool.timeout_seconds, tool.server.description) == ("write", 7, "Books")


def test_a_stale_approval_setting_is_refused(operator, draft):
    binding = draft.tool_bindings.get(tool__name="pay")
    page = operator.get(page_of(draft, "approvals"))
    builders.change(binding, mode="deny")
    mode = row_prefix(page, binding) + "mode"

    refused = submit(page, {mode: "none"})

    binding.refresh_from_db()
    assert (binding.mode, fields_of(refused)[mode]) == ("deny", ["none"])
    assert "You changed it too" in refused.text


def test_a_setting_for_a_tool_that_was_removed_is_refused(operator, draft):
    binding = draft.tool_bindings.get(tool__name="pay")
    page = operator.get(page_of(draft, "approvals"))
    mode = row_prefix(page, binding) + "mode"
    binding.delete()

    assert "Someone else removed a tool" in submit(page, {mode: "none"}).text
    assert draft.tool_bindings.count() == 1


def test_a_stale_form_does_not_reactivate_a_person(administrator, operator):
    page = administrator.get(page_of(operator.user))
    builders.change(operator.user, is_active=False)

    submit(submit(page, email="operator@example.com"))

    operator.user.refresh_from_db()
    assert (operator.user.email, operator.user.is_active) == ("operator@example.com", False)


def test_saving_an_untouched_form_changes_nothing(administrator, draft):
    for row in (draft, draft.model, builders.tool("ledger.pay").server):
        assert submit(administrator.get(page_of(row))).status_code == 302
        assert row.history.count() == 1
