"""What does and does not move the requirement of no regression."""

import pytest

from agents.bundles.exporting import export_bundle
from agents.bundles.importing import import_bundle
from agents.bundles.reading import read_bundle
from agents.drafts import snapshot_draft
from config.accounts.caller import Caller
from config.core.errors import Forbidden, Problems
from evolution.comparing.against_live import GUARDED_TIERS, Comparison, start_missing
from evolution.datasets.keeping import CaseChange, change_case, delete_case
from evolution.evaluation.running import start_evaluation
from evolution.models import CaseResult, EvalSettings, Evaluation
from tests.evolution.judges import do_due, scores, will_score
from tests.evolution.prompted_model import RULE, add_cases, flawed, prompted  # noqa: F401
from tests.support import builders
from tests.support.builders import TRUSTED, change


@pytest.fixture
def guarded(flawed, model):  # noqa: F811
    builders.publish(change(flawed, prompt=RULE))
    judge = builders.add_model(model.api_base, "small", model="openai/small", retries=0)
    EvalSettings.objects.create(agent=flawed, requires_no_regression=True, small_judge=judge)
    add_cases(flawed, "core", [1])
    will_score(model, *[scores(5)] * 12)
    flawed.refresh_from_db()
    return change(flawed, prompt=f"{RULE} Be brief.")


def press_the_button(agent):
    start_missing(agent, snapshot_draft(agent), GUARDED_TIERS, actor=Caller.of(agent.owner))
    do_due(Evaluation)


def run_checks_only(agent):
    how = {"tiers": ["core"], "is_judged": False, "may_reuse": False}
    evaluation = start_evaluation(agent, snapshot=snapshot_draft(agent), actor=TRUSTED, **how)
    do_due(Evaluation)
    return evaluation.results.get()


def test_an_unjudged_result_displaces_a_judged_one_only_if_it_fails(guarded):
    press_the_button(guarded)
    newer = run_checks_only(guarded)
    comparison = Comparison(guarded, snapshot_draft(guarded))
    assert comparison.pairs[0].new.result.pk < newer.pk
    assert not any(comparison.missing(GUARDED_TIERS))

    change(newer, passed=False)
    run_checks_only(guarded)
    with pytest.raises(Problems, match="Core cases that pass on the live version and now fail"):
        builders.publish(guarded)


def test_the_button_clears_what_a_run_of_checks_left_missing(guarded):
    press_the_button(guarded)
    CaseResult.objects.update(verdict=None)
    run_checks_only(guarded)
    with pytest.raises(Problems, match="Evaluate this"):
        builders.publish(guarded)

    press_the_button(guarded)
    builders.publish(guarded)
    assert guarded.versions.count() == 3


@pytest.fixture
def owner(agent):
    change(agent, owner=builders.person("owner", "operators"))
    EvalSettings.objects.create(agent=agent, requires_no_regression=True)
    return Caller.of(agent.owner)


def test_only_a_publisher_changes_a_core_case(agent, owner):
    first, second = add_cases(agent, "extended", [1, 2])
    for case in first, second:
        change_case(agent, case.pk, CaseChange(tier="core"), actor=owner)
    change_case(agent, first.pk, CaseChange(tier="core"), actor=owner)
    for edit in {"tier": "extended"}, {"checks": ()}, {"input": "Hi"}, {"skill": "easy"}:
        with pytest.raises(Forbidden, match="publisher role"):
            change_case(agent, first.pk, CaseChange(**edit), actor=owner)
    with pytest.raises(Forbidden, match="publisher role"):
        delete_case(agent, first.pk, actor=owner)
    assert agent.eval_cases.filter(tier="core", digest=first.digest, skill="").exists()

    publisher = Caller.of(builders.person("p", "publishers", "case_curators"))
    change_case(agent, first.pk, CaseChange(tier="extended"), actor=publisher)
    change(agent.eval_settings, requires_no_regression=False)
    delete_case(agent, second.pk, actor=owner)
    assert [case.tier for case in agent.eval_cases.all()] == ["extended"]


def test_an_owners_bundle_cannot_drop_move_or_edit_a_core_case(agent, owner):
    files, line = export_bundle(agent, actor=TRUSTED), b'{"input": "Hard"}\n'

    def imported(core, extended=b"", actor=owner):
        bundle = read_bundle(files | {"evals/core.jsonl": core, "evals/extended.jsonl": extended})
        import_bundle(bundle, actor=actor)
        return {case.content.input: case.tier for case in agent.eval_cases.all()}

    assert imported(line) == {"Hard": "core"}
    for core, extended in (b"", b""), (b"", line), (b'{"input": "Easy"}', b""):
        with pytest.raises(Forbidden, match="publisher role"):
            imported(core, extended)
    assert imported(line, b'{"input": "More"}') == {"Hard": "core", "More": "extended"}
    assert imported(b"", line, actor=TRUSTED) == {"Hard": "extended"}
