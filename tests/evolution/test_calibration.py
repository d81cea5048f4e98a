"""Blind reviews, the judges' agreement with them, and the statistics."""

from decimal import Decimal

import numpy as np
import pytest
from scipy import optimize, stats

from config.core.console.base import page_of
from config.core.models import AuditEntry
from evolution.judging.calibration import calibration_of, untrusted_judges
from evolution.judging.scores import basis_of, weights_for
from evolution.judging.statistics import chance_of_so_low, non_negative_fit, pearson
from evolution.models import BlindReview, EvalSettings
from tests.console.forms import submit
from tests.evolution.judges import (  # noqa: F401
    add_live_run,
    add_result,
    do_due,
    judged,
    scores,
    will_score,
)
from tests.evolution.test_datasets import client_of
from tests.support import builders
from tests.support.rest import RestClient

# ruff: noqa: F811

QUEUE = "/agents/payments/calibration/queue"


def test_the_statistics_agree_with_scipy():
    rng = np.random.default_rng(1)
    for size in (5, 20, 200):
        x = rng.integers(1, 6, (4, size))
        y = [0.5, -0.4, 0.2, 0] @ x + rng.normal(size=size)
        theirs = stats.pearsonr(x[0], y)
        assert pearson(x[0].tolist(), y.tolist()) == pytest.approx(
            (theirs.statistic, *theirs.confidence_interval())
        )
        slopes, _norm = optimize.nnls(x.T - x.mean(axis=1), y - y.mean())
        assert non_negative_fit(x, y)[0] == pytest.approx(slopes, abs=1e-6)
    assert pearson([3.1] * 9, range(9)) is None
    low, high = [3, 4, 4.5, 2, 5, 3], [5, 5, 4, 4.5, 5, 3, 5]
    exact = stats.permutation_test((low, high), lambda a, _b: sum(a), alternative="less")
    assert chance_of_so_low(low, high) == pytest.approx(exact.pvalue, abs=0.01)


def test_a_review_is_blind_and_each_judge_scores_the_same_answer(agent, judged, model):
    add_result(agent, "Visible", verdict=scores(2) | {"judge": "small", "remark": "A remark"})
    owner = client_of("owner")
    page = owner.get(page_of(agent, "review_answers"))
    assert "Visible" in page.text
    assert "A remark" not in page.text
    assert "Visible" in submit(page, overall=None).text
    assert submit(page, scores(4), overall=5).status_code == 302
    assert "No answer is left" in owner.get(page_of(agent, "review_answers")).text

    will_score(model, *[scores(2)] * 3, *[scores(4)] * 3)
    do_due(BlindReview)
    assert BlindReview.objects.get().judgements == {
        basis_of(judged.small_judge): scores(2),
        basis_of(judged.large_judge): scores(4),
    }
    assert "on 1 answers, and needs 20" in untrusted_judges(judged)[0]


def test_people_review_only_what_they_may_read(agent, judged):
    hidden, run = add_result(agent, "Secret", tier="hidden"), add_live_run(agent)
    owner = RestClient(agent.owner)
    assert owner.get(QUEUE).body == {"answer": None}
    for item in f"result-{hidden.pk}", f"run-{run.pk}", "run-x", f"result-{10**30}":
        assert owner.post(QUEUE, item=item, overall=3, **scores(3)).status_code == 404

    builders.person("owner", "conversation_readers")
    item = owner.get(QUEUE).body["answer"]["item"]
    assert (item, AuditEntry.objects.first().action) == (f"run-{run.pk}", "conversation.read")
    statuses = [owner.post(QUEUE, item=item, overall=n, **scores(3)).status_code for n in (6, 3, 3)]
    assert statuses == [400, 200, 409]
    curator = RestClient(builders.person("curator", "auditors", "case_curators"))
    assert curator.get(QUEUE).body["answer"]["request"] == "Secret"


def add_reviews(settings, count):
    """Satisfaction follows accuracy alone. The small judge agrees, and the larger is contrary."""
    for number in range(count):
        given = scores(1 + number % 2, 1 + number % 5, 1 + number % 3)
        contrary = {name: 6 - score for name, score in given.items()}
        settings.agent.blind_reviews.create(
            reviewer=builders.person("reviewer1"),
            result=add_result(settings.agent),
            overall=given["accuracy"],
            performance=5,
            due_at=None,
            judgements={
                basis_of(settings.small_judge): given,
                basis_of(settings.large_judge): contrary,
            },
            **given,
        )


def test_trust_takes_enough_reviews_and_agreement_and_weights_can_be_adopted(agent, judged):
    add_reviews(judged, 19)
    assert (len(untrusted_judges(judged)), calibration_of(judged).weights) == (2, [])
    add_reviews(judged, 1)
    assert [each.is_trusted for each in calibration_of(judged).judges] == [True, False]
    assert "“large” is untrusted" in client_of("owner").get(page_of(agent, "diagnosis")).text

    shown = RestClient(agent.owner).get("/agents/payments/calibration").body
    proposed = scores(0) | {"accuracy": Decimal("0.85"), "performance": Decimal("0.15")}
    assert shown["weights"][0]["proposed"] == proposed
    assert not EvalSettings.of(agent).weights
    page = client_of("owner").post(page_of(agent, "adopt_weights"), proposed, follow=True)
    assert "In use" in page.text
    assert dict(weights_for(EvalSettings.of(agent))) == proposed

    RestClient(agent.owner).call("PATCH", "/agents/payments/eval-settings", {"large_judge": "main"})
    assert BlindReview.due().count() == 20
