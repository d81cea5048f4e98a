import uuid
from dataclasses import replace

import pytest

from agents.candidates import GrayPlan
from gray_release.assignment import place_of
from gray_release.judging import Attempt, Count, Evidence, judge
from gray_release.sequential import Sighting
from tests.release.simulation import simulate

READY = Evidence([], [], [], Count(5, 50, 1), Count(50, 500, 9), Count(5, 50, 1), 30)


def test_identical_candidates_are_left_alone():
    assert simulate(100, 0.02, 0.02)[0] <= 0.02


def test_an_outage_of_both_versions_rolls_nothing_back():
    assert simulate(50, 0.02, 0.02, outage=range(1000, 1300))[0] <= 0.02


def test_five_times_the_errors_are_caught_early():
    share, median = simulate(200, 0.02, 0.10)

    assert share >= 0.95
    assert median <= 200


def test_places_are_spread_evenly_and_differ_between_releases():
    first, second = (
        {user for user in range(5000) if place_of(uuid.UUID(int=salt), user) < 20}
        for salt in (1, 2)
    )

    assert 900 < len(first) < 1100
    assert 150 < len(first & second) < 250


def streak(users=(1, 2), is_outage=False):
    return [Attempt(100 + at, users[at % len(users)], True, is_outage) for at in range(10)]


def stable(*runs):
    return [Attempt(at, 9, is_failure) for at, is_failure in runs]


@pytest.mark.parametrize(
    ("latest", "nearby", "action"),
    [
        (streak(), stable((105, False)), "roll_back"),
        (streak(), stable((50, False)), "roll_back"),
        (streak(is_outage=True), stable((105, False)), "roll_back"),
        (streak(is_outage=True), stable((50, False)), "warn"),
        (streak(users=[1]), stable((105, False)), "wait"),
        (streak(), [], "warn"),
        (streak(), stable(*((at, False) for at in range(20)), (99, True), (111, True)), "wait"),
        (streak(), stable((105, True), *((at, False) for at in range(200, 300))), "wait"),
    ],
)
def test_ten_failures_in_a_row_count_only_while_the_stable_version_succeeds(latest, nearby, action):
    evidence = replace(READY, latest=latest, stable_nearby=nearby)

    assert judge(GrayPlan(steps=()), evidence).action == action


@pytest.mark.parametrize(
    ("plan", "change", "action", "percent"),
    [
        ({}, {}, "step", 25),
        ({"percent": 50}, {}, "promote", 100),
        ({"percent": 50, "last_step_waits": True}, {}, "ask", 100),
        ({"kind": "ab_test"}, {}, "wait", 100),
        ({"users": ["pilot"]}, {}, "wait", 5),
        ({}, {"in_step": Count(4, 50, 0)}, "wait", 25),
        ({}, {"in_step": Count(5, 49, 0)}, "wait", 25),
        ({}, {"in_step": Count(5, 50, 6)}, "wait", 25),
        ({}, {"minutes_in_step": 29}, "wait", 25),
    ],
)
def test_a_step_needs_users_runs_time_and_success(plan, change, action, percent):
    judgement = judge(GrayPlan(**plan), replace(READY, **change))

    assert (judgement.action, judgement.next_percent) == (action, percent)


def test_a_split_that_does_not_match_is_flagged_and_stops_the_steps():
    sightings = [Sighting(user, False, user, user % 2 == 0, 0.05) for user in range(40)]

    judgement = judge(GrayPlan(), replace(READY, sightings=sightings))

    assert (judgement.is_split_off, judgement.action) == (True, "wait")
