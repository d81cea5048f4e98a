"""The demo's reconciliation, as a visitor meets it."""

import json
import re
from pathlib import Path

from playwright.sync_api import expect

from agents.examples.carrier_bill import parcels
from agents.examples.scripting import euros
from tests.agents.test_demo import Demo
from tests.files.steps import cells_of
from tests.support.environment import eventually


def test_a_bill_of_50000_parcels_is_reconciled_to_the_cent(tmp_path, open_page):
    differing = [parcel for parcel in parcels() if parcel.billed != parcel.agreed]
    excess = sum(parcel.billed - parcel.agreed for parcel in differing)
    with Demo(tmp_path) as demo:
        eventually(lambda: not demo.rows("SELECT id FROM agents_revision WHERE NOT is_indexed"))
        page = open_page(demo)
        page.goto(re.search(r"requester .*(http\S+)", demo.output)[1])
        page.goto("/chat/cost-tracing/")
        page.get_by_role("button", name="Attach the sample parcel bill").click()
        expect(page.locator("[data-state=ready]")).to_contain_text("50,000 rows")

        page.get_by_role("button", name="Reconcile the attached parcel bill").click()

        expect(page.locator(".turn")).to_have_attribute("data-status", "completed")
        answer = page.locator(".answer").last
        expect(answer).to_contain_text(f"{euros(excess)} above the rate card")
        expect(answer).to_contain_text(re.compile(r"on 2026-03-\d\d. That day, revision 1, row 4"))
        with page.expect_download() as download:
            page.get_by_role("link", name="Download as XLSX").last.click()
        _heading, *rows = cells_of(Path(download.value.path()).read_bytes())
    assert {row[0].value: row[5].value for row in rows} == {
        parcel.tracking_number: float(parcel.billed - parcel.agreed) for parcel in differing
    }
    assert "Traceback" not in demo.output


def test_an_older_home_gains_what_is_new_unless_the_visitor_edited_the_agent(tmp_path):
    as_before = (
        "from agents.models import Agent; from agents.publishing import publish_agent; "
        "from config.accounts.caller import Caller\n"
        "for agent in Agent.objects.all():\n"
        "    agent.starter_prompts = 'Older'; agent.save()\n"
        "    demo = agent.current_version.published_by\n"
        "    by = demo if agent.slug == 'cost-tracing' else 'visitor'\n"
        "    publish_agent(agent.pk, actor=Caller.command(by))"
    )
    with Demo(tmp_path) as demo:
        demo.manage("shell", "-c", as_before)
        state = demo.home / "demo" / "demo.json"
        state.write_text(json.dumps(json.loads(state.read_text()) | {"bundles": {}}))

        demo.restart()

        prompts = dict(demo.rows("SELECT slug, starter_prompts FROM ac_agent_config"))
        assert "Reconcile the attached parcel bill" in prompts["cost-tracing"]
        assert prompts["payments"] == "Older"
        assert demo.version_count == 5
        assert "“Payment approval” has your changes" in demo.output
