"""An agent's page as a part of its versions: checked, compared, reviewed, restored and bundled."""

import pytest
from django.test import Client
from pydantic import TypeAdapter

from agents.bundles.exporting import export_bundle
from agents.bundles.importing import import_bundle
from agents.bundles.reading import read_bundle
from agents.code.definitions import read_agent
from agents.code.extension import Extension
from agents.diff import differences
from agents.drafts import snapshot_draft
from agents.loosening import loosenings
from agents.pages.components import Page
from agents.pages.editing import set_components
from agents.publishing import ReviewNeeded, publish_agent, roll_back_agent
from agents.restoring import restore_version
from agents.starters.copying import copy_agent
from config.accounts.caller import Caller
from config.core import exact_json
from config.core.console.base import page_of
from config.core.console.uses import uses_of
from config.core.errors import Problems
from evolution.evaluation.reuse import conditions_of
from gray_release.trials import ServerTrial
from tests.support.builders import TRUSTED, add_server, person, publish
from tests.support.business import add_kind

AMOUNT = exact_json.loads("12345678901234567890.10")
TEXT = {"kind": "text", "name": "hello", "title": "<b>Hi</b>", "text": "One\n\n- 付款: 10,000"}
FIELD = {"name": "amount", "label": "Amount", "type": "money", "minimum": "0.10"}
FORM = {"kind": "form", "name": "ask", "title": "Ask", "fields": [FIELD]}
COLUMN = {"path": "", "label": "NO", "format": "money", "total": True}
CARD = {
    "kind": "card",
    "name": "sum",
    "title": "Sum",
    "tool": "ledger.balance",
    "columns": [COLUMN],
}
BUTTON = {"kind": "button", "name": "pay", "label": "Pay", "action": "tool", "tool": "ledger.pay"}
BUTTON |= {"arguments": {"payee": "00420", "amount": AMOUNT}}
OF_ENTITY = FORM | {
    "fields": [{"name": "e", "label": "E", "type": "object", "object_kind": "entity"}]
}


def layout(title="", **labels):
    arguments = [{"name": name, "label": label} for name, label in labels.items()]
    laid_out = {"kind": "approval", "name": "sign", "tool": "ledger.pay"}
    return laid_out | {"title": title, "arguments": arguments}


WHOLE = (TEXT, {"kind": "starters"}, FORM, CARD, BUTTON, layout(payee="To"))


def design(agent, *components):
    set_components(agent, TypeAdapter(Page).validate_python(components))
    return snapshot_draft(agent)


def refusal(action, *args, **options):
    with pytest.raises(Problems) as refused:
        action(*args, **options)
    return refused.value.problems


def test_a_page_that_does_not_fit_its_agent_is_not_published(agent):
    for component, problem in [
        (CARD | {"tool": "bank.balance"}, "Card “Sum”: bank.balance is not one of the agent's"),
        (layout() | {"tool": "bank.pay"}, "bank.pay is not one of the agent's tools"),
        (BUTTON | {"tool": "bank.pay"}, "not one of the agent's own tools"),
        (BUTTON | {"arguments": {"amount": 1}}, "'payee' is a required property"),
        (OF_ENTITY, "no kind of business object “entity”"),
        (layout(iban="Bank"), "has no argument “iban”"),
        (layout(payee="Sum", amount="s\u200bum:"), "have the same label"),
        (layout(payee="\uff21mount"), "the name of another argument"),
        (layout(payee="\u200b"), "needs a letter or a digit"),
    ]:
        design(agent, component)
        [found] = refusal(publish, agent)
        assert problem in found


def test_the_diff_says_what_was_added_removed_changed_and_moved(agent):
    old = design(agent, TEXT, {"kind": "starters"}, FORM, BUTTON, CARD)
    stricter = FORM | {"fields": [FIELD | {"required": True, "maximum": "50"}]}
    new = design(agent, BUTTON, TEXT, {"kind": "starters"}, stricter, layout(payee="To"))

    found = {each.label: (each.before, each.after) for each in differences(old, new)}

    assert differences(new, new) == []
    assert found.pop("Button “Pay”, moved") == (
        "In the welcome: number 4, after Form “Ask”.",
        "In the welcome: first.",
    )
    assert "money, required, at least 0.10, at most 50" in found.pop("Form “Ask”")[1]
    assert found.pop("Card “Sum”")[1] is None
    assert found.pop("Approval card of ledger.pay")[0] is None
    assert found == {}


def test_new_words_on_an_approval_card_need_a_second_person(agent):
    publisher = Caller.of(person("first", "publishers"))
    person("second", "publishers")
    design(agent, TEXT, FORM, CARD, BUTTON, layout(amount="Amount", payee=""))
    publish_agent(agent.pk, actor=publisher)

    for misleading in (layout(amount="In cents"), layout("Only a test")):
        design(agent, misleading)
        with pytest.raises(ReviewNeeded):
            publish_agent(agent.pk, actor=publisher)

    labelled = design(agent, layout("Pay", amount="Euros", payee="To"))
    assert loosenings(labelled, design(agent, layout("Pay", payee="To", amount="Euros"))) == []
    assert loosenings(labelled, design(agent)) == []
    assert loosenings(labelled, design(agent, layout(amount="To"))) == [
        "Approvers will see “amount” of ledger.pay labelled “To”."
    ]


def test_a_page_is_shown_rolled_back_restored_and_copied(agent):
    designed = design(agent, *WHOLE)
    version = publish(agent)
    design(agent, FORM)
    publish(agent)
    admin, client = person("admin", is_superuser=True), Client()
    client.force_login(admin, "config.accounts.roles.RoleBackend")

    assert roll_back_agent(agent.pk, version.number, actor=TRUSTED).snapshot == designed
    shown = client.get(page_of(agent, "publish")).text
    assert "Text “&lt;b&gt;Hi&lt;/b&gt;”" in shown
    assert str(AMOUNT) in shown
    assert snapshot_draft(restore_version(agent.pk, version.number, actor=TRUSTED)) == designed
    copy = copy_agent(agent.pk, name="Copy", slug="copy", actor=Caller.of(admin))
    assert snapshot_draft(copy).page == designed.page


def test_a_trial_of_another_server_takes_the_page_along(agent, ledger):
    live = design(agent, *WHOLE)

    trial = ServerTrial(add_server(ledger.url, "newer"), replaces="ledger")(live)

    assert [each.tool for each in trial.page[3:]] == ["newer.balance", "newer.pay", "newer.pay"]
    assert loosenings(live, trial) == []


def test_a_kind_is_used_by_the_forms_that_ask_for_it(agent):
    kind = add_kind()
    design(agent, OF_ENTITY)
    version = publish(agent)

    assert uses_of(kind) == [
        "The form “ask” in the draft of payments",
        f"The published version {version}",
    ]


def test_only_forms_that_the_model_meets_end_the_reuse_of_results(agent):
    caller = Caller.of(person("someone"))

    def conditions(*page):
        return conditions_of(agent, design(agent, *page), caller)

    assert conditions() == conditions(TEXT, CARD, BUTTON, FORM | {"agent_may_ask": False})
    assert conditions() != conditions(FORM)


def test_a_bundle_carries_the_page_digit_for_digit(agent):
    designed = design(agent, *WHOLE)
    files = export_bundle(agent, actor=TRUSTED)
    design(agent, FORM | {"title": "Old"}, TEXT | {"name": "gone"})

    imported = import_bundle(read_bundle(files), actor=TRUSTED)

    assert exact_json.dumps(imported.after.model_dump()) == exact_json.dumps(designed.model_dump())
    assert imported.after.page[4].arguments == {"payee": "00420", "amount": AMOUNT}
    assert {"Changed on the page: Form “Ask”", "Added to the page: Card “Sum”"} < {
        *imported.changes
    }
    assert import_bundle(read_bundle(files), actor=TRUSTED).changes == []


def test_a_bundles_faults_in_the_page_have_their_lines(agent):
    def bundle(*lines):
        text = "\n".join(["slug: other", "name: Other", "model: {name: main}", "page:", *lines])
        return read_bundle({"AGENTS.md": b"Help.", "agent.yaml": text.encode()})

    form = ["- kind: form", "  name: ask", "  title: Ask", "  fields:"]
    assert refusal(bundle, *form, "  - {name: a, label: A, requird: true}", "- {name: b}") == [
        "agent.yaml, line 9, page[0].fields[0].requird: There is no such key. "
        "Did you mean “required”?",
        "agent.yaml, line 10, page[1]: Give it a kind: "
        "text, starters, form, card, approval or button.",
    ]

    unfit = bundle(
        *form,
        "  - {name: a, label: A, type: money, minimum: 0.10, maximum: 500}",
        "- {kind: approval, name: sign, tool: bank.pay}",
    )
    [problem] = refusal(import_bundle, unfit, actor=TRUSTED, publish=True)
    assert problem.startswith("agent.yaml, line 10, page[1]: Approval card of bank.pay:")
    as_draft = import_bundle(unfit, actor=TRUSTED)
    assert as_draft.notices == [problem]
    assert as_draft.after.page[0].fields[0].minimum == "0.10"


def test_an_agent_in_code_has_a_page():
    extension = Extension()
    extension.agent(slug="coded", name="Coded", model={"name": "main"}, prompt="Help.", page=WHOLE)

    page = read_agent(extension.agents[0], "package").bundle.settings.page

    assert page == TypeAdapter(Page).validate_python(WHOLE)
