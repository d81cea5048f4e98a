import re

from axes.models import AccessAttempt
from django.contrib.auth.models import Group
from django.test import Client

from config.accounts.links import find_link
from config.accounts.models import ApiToken, User
from config.core.console.base import page_of
from config.core.installation import read_live_stamp
from config.core.models import AuditEntry
from tests.console.forms import submit
from tests.support import builders


def shown_once(response):
    assert "no-store" in response["Cache-Control"]
    assert "messages" not in response.cookies
    return re.search(r'id="secret">(.*?)<', response.text)[1]


def link_in(response):
    return find_link(shown_once(response).split("/")[-2])


def test_an_invitation_creates_the_person_and_shows_a_link(administrator):
    page = administrator.get("/admin/accounts/user/add/")
    link = link_in(submit(page, username="approver1", groups=[builders.group("auditors").pk]))

    assert (link.purpose, link.user.username) == ("invitation", "approver1")
    assert (link.user.is_active, link.user.has_usable_password()) == (True, False)
    assert link.user.groups.get().name == "auditors"
    assert AuditEntry.objects.get(action="user.created").actor == "administrator"
    assert "already has this username" in submit(page, username="Approver1").text


def test_someone_with_a_password_gets_a_reset_link(administrator, operator):
    person = builders.person("approver1", password="a long pass phrase")
    assert operator.post(page_of(person, "link")).status_code == 403
    assert link_in(administrator.post(page_of(person, "link"))).purpose == "password_reset"


def test_people_are_deactivated_on_the_record_and_never_deleted(administrator, operator):
    stamp = read_live_stamp()
    submit(administrator.get(page_of(operator.user)), is_active=None, is_superuser="on")

    entry = AuditEntry.objects.get(action="user.changed")
    assert entry.payload["after"] == {"is_active": False, "is_superuser": True}
    assert read_live_stamp() != stamp
    assert (
        "<del>yes</del> → no"
        in administrator.get(page_of(operator.user, "history"), follow=True).text
    )
    assert administrator.get(page_of(operator.user, "delete")).status_code == 403


def test_an_administrator_cannot_lock_themselves_out(administrator):
    page = administrator.get(page_of(administrator.user))
    assert submit(page, is_active=None, is_superuser=None).status_code == 302
    assert User.objects.filter(is_active=True, is_superuser=True).exists()


def test_a_group_is_created_and_deleted_on_the_record(administrator, operator):
    page = administrator.get("/admin/auth/group/add/")
    submit(page, name="treasury", members=[operator.user.pk])
    treasury, stamp = operator.user.groups.get(name="treasury"), read_live_stamp()

    administrator.post(page_of(treasury, "delete"), {"post": "yes"})

    entries = AuditEntry.objects.filter(action__startswith="group.")
    assert [entry.action for entry in entries] == ["group.deleted", "group.created"]
    assert entries[0].payload["members"] == ["operator"]
    assert read_live_stamp() != stamp
    assert not Group.objects.filter(name="treasury").exists()


def test_a_role_cannot_be_deleted(administrator):
    path = page_of(builders.group("auditors"), "delete")
    assert administrator.post(path, {"post": "yes"}).status_code == 403


def test_a_token_is_shown_once_and_can_be_revoked(administrator, operator):
    page = administrator.get("/admin/accounts/apitoken/add/")
    secret = shown_once(submit(page, user=operator.user.pk, name="Reports"))
    api = Client(headers={"Authorization": f"Bearer {secret}"})
    assert api.get("/api/v1/approvals").status_code == 200
    assert secret not in administrator.get("/admin/accounts/apitoken/").text

    administrator.post(page_of(ApiToken.objects.get(), "revoke"))
    assert api.get("/api/v1/approvals").status_code == 401


def test_a_throttled_sign_in_is_unlocked(administrator, operator):
    builders.person("approver1", password="a long pass phrase")

    def try_password(password):
        return Client().post("/accounts/login/", {"username": "approver1", "password": password})

    for _ in range(5):
        try_password("wrong")
    assert try_password("a long pass phrase").status_code == 429
    unlock = page_of(AccessAttempt.objects.get(), "unlock")
    assert operator.post(unlock).status_code == 403

    administrator.post(unlock)
    assert try_password("a long pass phrase").status_code == 302
