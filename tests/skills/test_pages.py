"""The console and the REST calls."""

import pytest

from config.core.console.base import page_of
from config.core.models import AuditEntry
from skills.models import Skill, SkillSource
from tests.console.forms import submit
from tests.skills.support import latest, skill_md, upload, work, zipped
from tests.support.builders import person
from tests.support.rest import RestClient

SKILLS, SOURCES = "/admin/skills/skill/", "/admin/skills/skillsource/"


def test_an_operator_writes_a_skill_binds_it_and_is_offered_its_next_version(operator, draft):
    operator.post(f"{SKILLS}write/", {"text": skill_md("close", "Old <script>.")})
    first, tab = latest()["close"], page_of(draft, "skills")
    operator.post(tab, {"use": first.pk})

    page = operator.post(page_of(first, "edit"), {"text": skill_md("close", "New")}, follow=True)

    assert "Changes since version 1" in page.text
    assert "Old &lt;script&gt;" in page.text
    assert "Use v2" in operator.get(tab).text
    stale = operator.post(page_of(first, "edit"), {"text": skill_md("close", "What I typed")})
    assert "has changed since" in stale.text
    assert "What I typed" in stale.text


def test_an_uploaded_skill_with_scripts_says_that_they_are_never_run(operator):
    archive = zipped({"SKILL.md": skill_md("close"), "scripts/go.sh": "true"})
    archive.name = "close.zip"
    page = operator.post(f"{SKILLS}upload/", {"source": "team", "archive": archive}, follow=True)
    assert "Skills found: 1." in page.text
    assert "Scripts are not run" in operator.get(SKILLS).text
    assert "They are never run" in operator.get(page_of(latest()["close"])).text


@pytest.mark.parametrize(
    "url",
    ["/srv/skills", "file:///srv/skills", "ssh://git.invalid/a", "ext::true", "a@b.invalid:c"],
)
def test_only_http_addresses_are_taken(integrator, url):
    page = submit(integrator.get(f"{SOURCES}add/"), name="team", kind="git", url=url)
    assert "starts with http" in page.text
    assert not SkillSource.objects.exists()


def test_a_token_is_never_shown_and_never_follows_a_changed_address(integrator, operator, host):
    url = host.commit({"SKILL.md": skill_md("close")})
    submit(integrator.get(f"{SOURCES}add/"), name="team", kind="git", url=url, secret="t0ken-y")
    source = SkillSource.objects.get()
    assert work(source).state == "done"

    moved = submit(integrator.get(page_of(source)), url=f"{url}-2")

    assert "another address" in moved.text
    shown = [moved.text, operator.get(page_of(source)).text, operator.get(SOURCES).text]
    assert "t0ken-y" not in str([shown, list(AuditEntry.objects.values("payload"))])
    for action in ("sync", "purge", "install"):
        assert operator.post(page_of(source, action)).status_code == 403


def test_a_publisher_disables_a_skill_and_an_operator_cannot(operator, publisher):
    switch = page_of(upload({"SKILL.md": skill_md("close")})["close"], "switch")
    assert operator.post(switch, {"disable": ""}).status_code == 403
    assert "Disabled" in publisher.post(switch, {"disable": ""}, follow=True).text


def test_skills_over_rest(draft, host):
    owner, other = RestClient(draft.owner), RestClient(person("other", "operators"))
    integrator = RestClient(person("integrator", "integrators"))
    archive = zipped({"SKILL.md": skill_md("close")}).read()
    assert owner.post("/skills/upload?source=team", archive).body["state"] == "done"
    assert other.post("/skills/upload?source=team", archive).status_code == 403
    [skill] = other.get("/skills").body["results"]
    assert RestClient(person("stranger")).get("/skills").status_code == 403

    bindings, switch = "/agents/payments/skills", f"/skills/{skill['id']}/switch"
    assert other.post(bindings, skill=skill["id"]).status_code == 403
    assert owner.post(bindings, skill=skill["id"]).body["key"] == "team/close v1"
    assert owner.post(bindings, skill=skill["id"]).status_code == 400
    assert owner.delete("/skill-sources/team").status_code == 409
    assert owner.post(switch, enabled=False).status_code == 403
    assert integrator.post(switch, enabled=False).body["enabled"] is False

    url = host.commit({"SKILL.md": skill_md("recon")})
    assert integrator.post("/skill-sources", name="git", url=url).status_code == 201
    assert integrator.post("/skill-sources/git/sync").body["state"] == "pending"
    work(SkillSource.objects.get(name="git"))
    assert other.get("/skill-sources/git/sync").body["notes"] == ["Skills found: 1."]
    assert other.post("/skill-sources/git/purge").status_code == 403
    assert other.patch("/skill-sources/git", ref="x").status_code == 403
    assert integrator.delete("/skill-sources/git").status_code == 204
    assert Skill.objects.count() == 1
