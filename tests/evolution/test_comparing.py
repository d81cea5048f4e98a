import pytest

from agents.candidates import GrayPlan
from agents.drafts import snapshot_draft
from agents.publishing import publish_agent, roll_back_agent
from agents.reviews import approve_request, request_publish
from config.accounts.caller import Caller
from config.core.errors import Forbidden, Problems
from evolution.comparing.against_live import Comparison, start_missing
from evolution.comparing.pairs import read_pairs, totals_by_tier
from evolution.models import EvalCase, EvalSettings, Evaluation
from tests.evolution.prompted_model import RULE, add_cases, flawed, prompted, question  # noqa: F401
from tests.support import builders
from tests.support.builders import TRUSTED, change


@pytest.fixture
def sound(flawed):  # noqa: F811
    builders.publish(change(flawed, prompt=RULE))
    EvalSettings.objects.create(agent=flawed, requires_no_regression=True)
    add_cases(flawed, "core", [1, 2])
    add_cases(flawed, "hidden", [901, 902])
    return change(flawed, prompt=f"{RULE} Be brief.")


def evaluate(agent):
    agent.refresh_from_db()
    started = start_missing(agent, snapshot_draft(agent), EvalCase.Tier.values, actor=TRUSTED)
    assert start_missing(agent, snapshot_draft(agent), EvalCase.Tier.values, actor=TRUSTED) == []
    for evaluation in Evaluation.due():
        Evaluation.claim_and_perform(evaluation.pk)
    return started


def test_regressions_come_first_and_hidden_cases_are_only_counted(sound):
    change(sound, prompt=f"{RULE} Never name it for invoice 2. Never name it for invoice 901.")
    sound.eval_cases.create(tier="core", data={"input": "Hello"})
    assert len(evaluate(sound)) == 2

    pairs = Comparison(sound, snapshot_draft(sound)).pairs
    curator = Caller.of(builders.person("curator", "case_curators", "publishers"))

    assert [(t.group, t.pairs, t.dropped, t.regressions) for t in totals_by_tier(pairs)] == [
        *(("core", 2, 1, 1), ("hidden", 2, 0, 1), ("all", 4, 1, 2))
    ]
    shown = read_pairs(sound, pairs, curator)
    assert [pair.new.input for pair in shown] == [question(2), question(1), "Hello"]
    assert (shown[0].live.answer, shown[0].new.answer) == (
        *("It comes to 120 EUR.", "It comes to 120."),
    )
    with pytest.raises(Problems, match="Hidden cases that pass on the live version and now fail"):
        builders.publish(sound)


def test_every_way_to_publish_needs_this_snapshot_evaluated_on_todays_cases(sound):
    owner, publisher = Caller.of(sound.owner), Caller.of(builders.person("p", "publishers"))
    with pytest.raises(Problems, match="Evaluate this"):
        publish_agent(sound.pk, actor=publisher, gray=GrayPlan())
    with pytest.raises(Problems, match="Evaluate this"):
        request_publish(sound.pk, actor=owner)
    evaluate(sound)
    request = request_publish(sound.pk, actor=owner)

    add_cases(sound, "hidden", [903])
    with pytest.raises(Problems, match="Evaluate this"):
        approve_request(request.pk, actor=publisher, compared_with=2)
    evaluate(sound)
    assert approve_request(request.pk, actor=publisher, compared_with=2).version.number == 3

    with pytest.raises(Problems, match="Evaluate this"):
        builders.publish(change(sound, prompt=f"{RULE} Be kind."))
    assert roll_back_agent(sound.pk, 1, actor=publisher).number == 1


def test_a_changed_case_a_missing_verdict_or_no_case_at_all_is_no_pass(sound):
    evaluate(sound)
    case = sound.eval_cases.first()
    change(case, content=case.content.model_copy(update={"input": question(3)}))
    with pytest.raises(Problems, match="Evaluate this"):
        builders.publish(sound)

    evaluate(sound)
    change(sound.eval_settings, small_judge=sound.model)
    with pytest.raises(Problems, match="Evaluate this"):
        builders.publish(sound)

    sound.eval_cases.all().delete()
    with pytest.raises(Problems, match="no core or hidden case"):
        builders.publish(sound)


def test_only_an_evaluator_starts_what_is_missing(sound):
    other = Caller.of(builders.person("other", "operators"))
    with pytest.raises(Forbidden):
        start_missing(sound, snapshot_draft(sound), ["core"], actor=other)
