from datetime import timedelta
from decimal import Decimal

import pytest
from django.utils import timezone

from agents.drafts import snapshot_draft
from agents.skills.binding import bind_skill
from config.accounts.caller import Caller
from config.core.console.base import page_of
from config.core.errors import Conflict, Forbidden, Invalid
from evolution.evaluation.shapes import CaseContent
from evolution.improving import schedules
from evolution.improving.proposals import (
    Improvement,
    accept_proposal,
    cancel_proposal,
    start_proposal,
)
from evolution.improving.reading import read_proposal
from evolution.improving.texts import on_trial
from evolution.models import ImprovementSchedule, Proposal
from skills.catalogue import write_skill
from skills.contents import body_of
from skills.models import Skill
from tests.evolution.prompted_model import (  # noqa: F401
    FLAWED,
    RULE,
    add_cases,
    flawed,
    prompted,
)
from tests.support import builders
from tests.support.builders import change

# ruff: noqa: F811


@pytest.fixture
def agent(flawed):
    add_cases(flawed, "extended", [1, 2, 3])
    add_cases(flawed, "hidden", range(901, 907))
    return flawed


@pytest.fixture
def owner(agent):
    return Caller.of(agent.owner)


def worked_out(proposal):
    Proposal.claim_and_perform(proposal.pk)
    proposal.refresh_from_db()
    return proposal


def propose(agent, actor, **wanted):
    return worked_out(start_proposal(agent.pk, Improvement(**wanted), actor=actor))


def test_only_the_text_changes_and_only_when_an_editor_accepts(
    agent, owner, prompted, capsys, tmp_path, monkeypatch
):
    (empty := tmp_path / "empty").mkdir()
    monkeypatch.chdir(empty)
    before = snapshot_draft(agent)
    proposal = propose(agent, owner)

    assert (proposal.standing, proposal.evaluations) == ("ready", 6), proposal.error
    assert proposal.spent == len(prompted.requests) * Decimal("0.0013")
    assert (capsys.readouterr().out, list(empty.iterdir())) == ("", [])
    with pytest.raises(Forbidden):
        accept_proposal(agent.pk, proposal.pk, actor=Caller.of(builders.person("p", "publishers")))
    change(agent, prompt="Another text.")
    with pytest.raises(Conflict, match="has changed"):
        accept_proposal(agent.pk, proposal.pk, actor=owner)

    change(agent, prompt=FLAWED)
    accept_proposal(agent.pk, proposal.pk, actor=owner)
    agent.refresh_from_db()
    assert snapshot_draft(agent) == before.model_copy(update={"prompt": proposal.text})
    assert agent.current_version.snapshot == before


@pytest.mark.parametrize(
    ("author", "source"), [("owner", "written:owner"), ("x", "bundle:payments")]
)
def test_a_skill_gets_a_new_version_and_trials_leave_none(agent, owner, author, source):
    text = f"---\nname: invoices\ndescription: About invoices\n---\n{FLAWED}"
    skill = write_skill(text, actor=Caller.of(builders.person(author, "operators")))
    bind_skill(agent.pk, skill, actor=owner)
    builders.publish(agent)

    proposal = propose(agent, owner, skill="invoices")
    assert proposal.standing == "ready", proposal.error or proposal.reason
    assert list(Skill.objects.all()) == [skill]

    accept_proposal(agent.pk, proposal.pk, actor=owner)
    new = agent.skill_bindings.get().skill
    assert (new.source.name, new.description) == (source, "About invoices")
    assert RULE in body_of(new)
    assert RULE not in body_of(skill)


@pytest.mark.parametrize("limit", [{"max_evaluations": 14}, {"budget": Decimal("0.04")}])
def test_the_search_keeps_to_its_budget(agent, owner, prompted, limit):
    prompted.rewrite = lambda text, _invoices: f"{text} Try {len(prompted.briefs)}."
    proposal = agent.proposals.create(
        **{"max_evaluations": 200, **limit},
        version=agent.current_version,
        started_by=agent.owner,
        writer="main",
    )

    assert worked_out(proposal).standing == "nothing_found"
    assert "budget ran out" in proposal.reason
    assert len(prompted.requests) - len(prompted.briefs) == proposal.evaluations <= 14
    assert proposal.spent < Decimal("0.02") + Decimal("0.0013")


def test_a_cancel_stops_the_search(agent, owner, prompted):
    proposal = start_proposal(agent.pk, Improvement(), actor=owner)
    with pytest.raises(Conflict, match="already under way"):
        start_proposal(agent.pk, Improvement(), actor=owner)
    cancel_proposal(agent, proposal.pk, actor=owner)
    assert (worked_out(proposal).standing, proposal.due_at) == ("cancelled", None)
    assert prompted.requests == []


def test_a_writer_that_fails_is_reported_and_tried_again(agent, owner, model):
    builders.add_model(model.api_base, name="writer")
    model.will_fail(400, times=100)
    proposal = propose(agent, owner, writer="writer")
    assert (proposal.state, len(model.requests)) == ("retrying", 1)
    assert "“writer” failed" in proposal.error


def test_too_few_hidden_cases_prove_nothing(agent, owner):
    proposal = start_proposal(agent.pk, Improvement(), actor=owner)
    agent.eval_cases.filter(tier="hidden").first().delete()

    assert worked_out(proposal).standing == "refused"
    assert "Too few hidden cases" in proposal.reason
    with pytest.raises(Invalid, match="at least 6 hidden"):
        start_proposal(agent.pk, Improvement(), actor=owner)


def test_the_writer_sees_no_number_that_the_agent_masks(agent, owner, prompted):
    card = "4111 1111 1111 1111"
    builders.publish(change(agent, masking=["card"]))
    agent.eval_cases.filter(tier="extended").delete()
    asked = f"Card {card}: how much is invoice 4?"
    agent.eval_cases.create(content=CaseContent(input=asked, checks=[{"contains": "EUR"}]))

    assert read_proposal(propose(agent, owner), owner).status == "ready"
    assert "MASKED-" in prompted.briefs[0]
    assert card not in prompted.briefs[0]


def test_a_schedule_starts_one_search_and_waits_for_its_decision(agent, owner):
    def a_week_later():
        ImprovementSchedule.objects.update(next_at=timezone.now() - timedelta(seconds=1))
        schedules.start_due_proposals()
        schedules.start_due_proposals()

    schedules.set_schedule(agent.pk, schedules.Repeated(every_days=7), actor=owner)
    schedules.start_due_proposals()
    assert not agent.proposals.exists()

    a_week_later()
    assert worked_out(agent.proposals.get()).standing == "ready"
    a_week_later()
    assert "still waiting" in schedules.schedule_of(agent).skipped_because
    assert (agent.proposals.count(), agent.versions.count()) == (1, 1)


def test_a_skills_text_on_trial_is_on_no_page(agent, owner, client):
    text = f"---\nname: invoices\ndescription: About invoices\n---\n{FLAWED}"
    bind_skill(agent.pk, skill := write_skill(text, actor=owner), actor=owner)
    proposal = agent.proposals.create(
        version=builders.publish(agent), skill="invoices", started_by_id=owner.id, max_evaluations=9
    )
    client.force_login(builders.person("other", "operators"), "config.accounts.roles.RoleBackend")

    with on_trial(proposal, "A private remark."):
        pages = [client.get(page_of(each), follow=True) for each in Skill.objects.order_by("pk")]

    assert [page.request["PATH_INFO"] == page_of(skill) for page in pages] == [True, False]
    assert "A private remark" not in pages[1].text
