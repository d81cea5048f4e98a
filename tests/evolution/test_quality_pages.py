import pytest
from django.utils import timezone

from agents.candidates import GrayPlan
from agents.drafts import snapshot_draft
from agents.publishing import publish_agent
from config.core import audit
from config.core.console.base import page_of
from evolution.evaluation.running import start_evaluation
from evolution.models import Evaluation, SampledTraffic
from gray_release.models import Release
from gray_release.releases import change_plan
from tests.evolution.judges import do_due
from tests.evolution.prompted_model import RULE, flawed, prompted, question  # noqa: F401
from tests.evolution.test_datasets import client_of, owner, pages, post, ran  # noqa: F401
from tests.support.builders import TRUSTED, change


def test_the_history_tab_opens_after_cases_an_evaluation_and_a_release(flawed):  # noqa: F811
    client = client_of("owner")
    assert post(client, "/eval-cases", {"input": question(1), "tier": "core"}).status_code < 300
    change(flawed, prompt=RULE)
    start_evaluation(flawed, snapshot=snapshot_draft(flawed), tiers=["core"], actor=TRUSTED)
    do_due(Evaluation)
    publish_agent(flawed.pk, actor=TRUSTED, gray=GrayPlan())
    change_plan(Release.objects.get().pk, {"percent": 37}, actor=TRUSTED)

    page = client.get(page_of(flawed, "history")).text
    assert "Added test cases: 1" in page
    assert "Took version 2 from 5% to 37%" in page


def test_an_action_that_only_ends_like_an_edit_is_shown_by_its_name(agent, owner):  # noqa: F811
    verbs = "added", "removed", "cleared", "created", "changed", "deleted"
    for verb in verbs:
        for details in {}, {verb: 3, "before": 1, "after": 2}:
            audit.record(f"odd_thing.{verb}", agent, actor="owner", details=details)

    page = owner.get(page_of(agent, "history")).text
    assert [page.count(f"Odd thing {verb}") for verb in verbs] == [2] * 6
    assert "Deleted agent" not in page


@pytest.mark.parametrize(
    ("asked", "is_refused"),
    [("dont pay inv 7 1.50 eur", True), ("“Don’t pay INV7” — 1.50 EUR?!", True),  # noqa: RUF001
     ("Don't pay INV-7: 150 EUR.", False)],
)  # fmt: skip
def test_punctuation_does_not_make_a_hidden_request_another(owner, asked, is_refused):  # noqa: F811
    post(owner, "/eval-cases", {"input": "Don't pay INV-7: 1.50 EUR.", "tier": "hidden"})
    assert (post(owner, "/eval-cases", {"input": asked}).status_code == 409) is is_refused


def test_dates_name_their_time_zone(agent, owner, pages):  # noqa: F811
    post(owner, "/eval-cases", {"input": "Hello"})
    ran(agent, user="owner", liked=False)
    SampledTraffic.objects.create(agent=agent, until=timezone.now())
    for page in "cases", "findings", "cases/sampling":
        assert "<time datetime=" in owner.get(f"{pages}/{page}/").text, page
