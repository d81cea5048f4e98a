from django.test import Client

from tests.inbox.pages import signed_in
from tests.support.api import events_of


def stream(api, server, client):
    cookie = client.cookies.output(attrs=[], header="", sep=";").strip()
    return api.stream("GET", f"{server.url}/approvals/changes", headers={"Cookie": cookie})


def test_a_hint_is_empty_and_with_redis_reaches_another_process(
    approvers, propose, requester, server, settings, request
):
    listening = request.getfixturevalue("second_server") if settings.REDIS_URL else server

    with stream(requester, listening, signed_in("approver1")) as response:
        propose(5)

        assert next(events_of(response)) == {"type": "changed"}


def test_the_stream_is_only_for_people_who_are_signed_in(requester, server):
    with stream(requester, server, Client()) as response:
        assert response.status_code == 401
