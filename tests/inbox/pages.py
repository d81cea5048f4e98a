import re

from django.test import Client
from django.utils.html import strip_tags

from tests.support.builders import person


def signed_in(username, *groups):
    client = Client(headers={"HX-Request": "true"})
    client.force_login(person(username, *groups), "config.accounts.roles.RoleBackend")
    return client


def words(response):
    return " ".join(strip_tags(response.text).split())


def listed(client, **query):
    """The turn of each entry in the inbox."""
    return re.findall(r'id="entry-([^"]+)"', client.get("/approvals/", query).text)


def batch_of(calls):
    return f"/approvals/batch/{calls[0].turn}/"


def post(client, step, calls, **fields):
    ids = " ".join(str(call.pk) for call in calls)
    return client.post(f"{batch_of(calls)}{step}", {"calls": ids, **fields})
