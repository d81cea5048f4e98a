from config.core.console.base import page_of
from tests.skills.support import skill_md
from tests.support.builders import person


def test_skills_are_fetched_written_and_given_to_an_agent(jobs, server, open_page, host, draft):
    page = open_page(server, person("operator", "integrators"))
    page.goto("/admin/skills/skillsource/add/")
    assert not page.get_by_label("Bucket").is_visible()
    page.fill("#id_name", "team")
    page.get_by_label("Address").fill(host.commit({"SKILL.md": skill_md("recon")}))
    page.click("[name=_save]")
    page.get_by_role("link", name="recon").click()

    page.goto(page_of(draft, "skills"))
    page.get_by_role("button", name="Add", exact=True).click()
    page.get_by_role("link", name="Write a skill").click()
    page.get_by_role("button", name="Save").click()
    page.get_by_role("heading", name="month-end-accruals", level=2).wait_for()

    assert [row.skill.name for row in draft.skill_bindings.all()] == ["recon"]
