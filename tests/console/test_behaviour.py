from decimal import Decimal

import pytest
from django.core.exceptions import ValidationError

from agents.behaviour import Behaviour, Compaction
from agents.checks import publishing_problems
from agents.drafts import snapshot_draft
from agents.middleware import available_middleware
from config.core.console.base import page_of
from tests.console.forms import submit
from tests.support import builders
from tests.support.rest import RestClient


def saved(draft):
    draft.refresh_from_db()
    return snapshot_draft(draft)


def test_it_is_all_set_in_one_form_and_told_in_words(operator, draft):
    builders.publish(draft)
    middleware = next(iter(available_middleware()))

    response = submit(
        operator.get(page_of(draft, "behaviour")),
        plan_mode="on",
        compaction_enabled="on",
        max_messages="12",
        window_percent="55",
        memory_enabled="on",
        memory_fields="cost centres: Those that they book to.\r\n\r\n语言：回答所用的语言",  # noqa: RUF001
        collect="when_idle",
        masking=["id_number", "card"],
        middleware=[middleware],
    )

    now = saved(draft)
    assert response.status_code == 302
    assert now.compaction == Compaction(max_messages=12, keep_messages=10, window_share="0.55")
    assert [field.name for field in now.memory.fields] == ["cost_centres", "语言"]
    assert (now.plan_mode, now.masking) == (True, ("card", "id_number"))
    assert (now.memory.collect, now.middleware) == ("when_idle", (middleware,))
    builders.publish(draft)
    for path in (page_of(draft, "history"), f"{page_of(draft, 'versions')}2/"):
        page = operator.get(path).text
        assert "Card numbers, ID numbers" in page
        assert "Those that they book to." in page
        assert "max_messages" not in page


def test_saving_it_untouched_changes_nothing(operator, draft):
    revision = builders.change(draft, compaction={"window_share": Decimal("0.125")}).revision
    assert submit(operator.get(page_of(draft, "behaviour"))).status_code == 302
    draft.refresh_from_db()
    assert draft.revision == revision


@pytest.mark.parametrize(
    ("field", "typed", "message"),
    [
        ("keep_messages", "30", "Keep fewer messages than it takes to start."),
        ("max_bytes", "5", "Enter at least 1000."),
        ("memory_fields", "no colon", "should be a name"),
        ("memory_fields", "a: x\na: y", "Two fields have the same name."),
        ("memory_fields", "\n".join(f"f{n}: x" for n in range(21)), "There can be at most 20."),
        ("middleware", "absent", "Select a valid choice."),
    ],
)
def test_a_bad_value_is_refused_at_its_field(operator, draft, field, typed, message):
    before = saved(draft)
    response = submit(operator.get(page_of(draft, "behaviour")), {field: typed}, plan_mode="on")
    assert message in response.context["form"].errors[field][0]
    assert message in response.text
    assert saved(draft) == before


def test_a_stale_save_is_refused_and_the_second_keeps_both_changes(operator, publisher, draft):
    opened = operator.get(page_of(draft, "behaviour"))
    builders.change(draft, masking=["card"])

    refused = submit(opened, max_messages="40")
    assert saved(draft).compaction.max_messages == 30
    submit(refused)

    assert (saved(draft).compaction.max_messages, saved(draft).masking) == (40, ("card",))
    assert submit(publisher.get(page_of(draft, "behaviour"))).status_code == 403


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("compaction", []),
        ("compaction", {"max_messages": 1}),
        ("memory", ""),
        ("memory", {"enabled": "yes"}),
        ("masking", {}),
        ("masking", ["passport"]),
        ("middleware", [1]),
        ("middleware", None),
    ],
)
def test_neither_rest_nor_the_model_takes_a_bad_value(operator, draft, column, value):
    assert RestClient(operator.user).patch("/agents/payments", **{column: value}).status_code == 400
    setattr(draft, column, value)
    with pytest.raises(ValidationError, match=column):
        draft.full_clean()


def test_rest_fills_in_the_defaults_and_takes_back_what_it_gave(operator, draft):
    rest = RestClient(operator.user)
    first = rest.patch("/agents/payments", compaction={"max_messages": 6})
    assert first.body["compaction"]["keep_messages"] == 2
    assert rest.patch("/agents/payments", **first.body)["ETag"] == first["ETag"]


@pytest.mark.parametrize(("most", "kept"), [(2, 0), (6, 2), (12, 10), (30, 10), (30, 3), (90, 30)])
def test_what_is_stated_reads_back_the_same(most, kept):
    behaviour = Behaviour(compaction={"max_messages": most, "keep_messages": kept})
    assert Behaviour(**behaviour.stated()) == behaviour


def test_the_publish_page_points_out_what_is_switched_off(operator, draft):
    builders.publish(builders.change(draft, plan_mode=True, masking=["card", "id_number"]))
    builders.change(draft, plan_mode=False, masking=["card"], middleware=["absent"])

    page = operator.get(page_of(draft, "publish")).text

    assert "Plan mode is off" in page
    assert "No longer masked from the model: ID numbers." in page
    assert publishing_problems(saved(draft), draft.slug) == ["No middleware “absent” is installed."]
