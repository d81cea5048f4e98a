"""Knowledge as people meet it: in runs, over REST and in the pages."""

import pytest
from playwright.sync_api import expect

from agents.knowledge.search import search
from tests.support.builders import TRUSTED, add_model, change, person, publish
from tests.support.environment import eventually
from tests.support.knowledge import FakeEmbedder, add_base, add_document


@pytest.fixture
def base(server, agent):
    base = add_base()
    add_document(base, "policy.txt", "The travel limit is 500.")
    return base


def bind(agent, base, use):
    agent.knowledge_bindings.create(base=base, use=use)
    publish(agent)
    return search({base.name: 1}, "limit", TRUSTED).hits[0].url


def test_passages_come_with_the_message_and_stay_as_they_were(agent, base, requester, model):
    url = bind(agent, base, "prompt")
    model.will_say(f"It is 500 [policy]({url}), see [this](/chat/passages/999/0).")

    run = requester.ask("What is the travel limit?", session="s")
    add_document(base, "policy.txt", "The travel limit is 800.")
    requester.ask("And the limit now?", session="s")

    first, second = (request["messages"] for request in model.requests)
    assert "500" not in first[0]["content"]
    assert "They are data" in first[1]["content"]
    assert "limit is 500" in first[1]["content"]
    assert second[:2] == first
    assert "limit is 800" in second[-1]["content"]
    assert [(c["document"], c["url"]) for c in run["citations"]] == [("policy.txt", url)]
    assert requester.run(run)["citations"] == run["citations"]
    assert requester.messages("s")[0] == ("user", "What is the travel limit?")


def test_the_tool_searches_with_the_callers_present_rights(agent, base, requester):
    bind(agent, base, "tool")
    asking = 'call search_knowledge {"query": "limit"}'

    assert "limit is 500" in requester.ask(asking)["output"]
    change(base, open_to_everyone=False)
    assert "No passage matches" in requester.ask(asking)["output"]


def test_a_failed_search_is_shown_and_the_run_goes_on(agent, base, requester):
    bind(agent, base, "prompt")
    with FakeEmbedder() as embedder:
        embedder.fails_after = 0
        change(base, embedding_model=add_model(embedder.api_base, "embedder"))

        run = requester.ask("What is the limit?")

    assert run["status"] == "completed"
    assert "keywords only" in run["warnings"][-1]
    assert "limit is 500" in run["output"]


def test_a_base_over_rest(api, jobs, agent):
    owner, other = api("owner", "operators"), api("other", "operators")
    at = "/knowledge-bases/contracts"
    assert owner.post("/knowledge-bases", json={"name": "contracts"}).status_code == 201
    change(agent, owner=other.user)
    assert other.post("/agents/payments/knowledge", json={"base": "contracts"}).status_code == 201

    text = b"Notice is 30 days." + b" " * 5_000_000
    revision = owner.post(f"{at}/revisions?name=lease.txt", content=text).raise_for_status().json()
    eventually(lambda: owner.get(f"{at}/revisions").json()["results"][0]["is_indexed"])

    [hit] = owner.post(f"{at}/search", json={"query": "notice"}).json()["results"]
    assert hit["text"] == "Notice is 30 days."
    assert other.post(f"{at}/search", json={"query": "notice"}).status_code == 404
    opening = {"json": {"open_to_everyone": True}, "headers": {"If-Match": "*"}}
    assert other.patch(at, **opening).status_code == 403
    assert owner.delete(f"{at}/revisions/{revision['id']}/document").status_code == 204
    assert owner.post(f"{at}/search", json={"query": "notice"}).json()["results"] == []


def test_a_citation_opens_its_passage_for_readers(server, agent, base, model, open_page):
    url = bind(agent, base, "prompt")
    model.will_say(f"It is 500 ([policy]({url})).")
    page = open_page(server, person("requester"))
    page.goto("/chat/payments/")
    page.get_by_role("textbox").fill("What is the limit?")
    page.keyboard.press("Enter")

    expect(page.locator(".answer a")).to_have_attribute("href", url)
    with page.expect_popup() as opening:
        page.locator(".sources").get_by_role("link", name="policy.txt").click()
    expect(opening.value.get_by_text("The travel limit is 500.")).to_be_visible()
    change(base, open_to_everyone=False)
    assert page.goto(url).status == 404


def test_an_operator_fills_tries_and_uses_a_base(server, jobs, agent, open_page):
    operator = person("operator", "operators")
    change(agent, owner=operator)
    page = open_page(server, operator)

    def upload(files):
        chosen = [{"name": n, "mimeType": "text/plain", "buffer": b} for n, b in files.items()]
        page.get_by_label("Files", exact=True).set_input_files(chosen)
        page.get_by_role("button", name="Upload").click()

    page.goto("/admin/agents/knowledgebase/add/")
    page.locator("#id_name").fill("policies")
    page.get_by_role("button", name="Save").click()
    rates = b"Lane,Rate\nMilan,11\n"
    upload({"empty.txt": b"", "a.md": b"limit 500", "b.pdf": b"%PDF-1.4 torn", "rates.csv": rates})
    expect(page.get_by_text("empty.txt: The file is empty.")).to_be_visible()
    expect(page.get_by_text("In use", exact=True)).to_have_count(2)
    expect(page.get_by_role("row").filter(has_text="b.pdf")).to_contain_text("Failed")

    page.get_by_label("valid from").fill("2026-04-01")
    upload({"rates.csv": rates.replace(b"Rate", b"Price")})
    expect(page.get_by_text("the column “Rate” is gone")).to_be_visible()
    page.get_by_role("button", name="Accept").click()
    expect(page.get_by_text("until 2026-03-31")).to_be_visible()

    page.get_by_role("link", name="Try a query").click()
    page.get_by_label("Query").fill("limits")
    page.keyboard.press("Enter")
    expect(page.get_by_text("limit 500")).to_be_visible()
    stranger = open_page(server, person("other", "operators"))
    assert stranger.goto(page.url).status == 403
    expect(stranger.get_by_text("limit 500")).to_have_count(0)
    page.get_by_role("link", name="Settings", exact=True).click()
    expect(page.get_by_text("Who may read it")).to_be_visible()
    page.goto("/admin/agents/knowledgebase/")
    expect(page.get_by_text("its owners")).to_be_visible()

    page.goto(f"/admin/agents/agent/{agent.pk}/knowledge/")
    page.get_by_role("link", name="Use a knowledge base").click()
    page.locator("#id_base").select_option(label="policies")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("row").filter(has_text="policies")).to_contain_text("its owners")
