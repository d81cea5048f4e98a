"""What people, models and tools write is shown as text, on every page."""

from contextlib import suppress

import pytest
from django.apps import apps
from django.core.exceptions import ValidationError
from playwright.sync_api import expect

from agents.models.component import PageComponent
from config.core.console.base import page_of
from mcp_servers.models import McpServer, Tool
from sessions.models import Run, ToolCall
from sessions.outcomes.summaries import summarise_runs
from tests.support.builders import add_rule, change, person, publish, tool
from tests.support.fake_model import call_chunk, chunk, ending
from tests.support.whole_site import add_one_of_everything, routes
from tests.tracing.steps import RUNS

PLANTED = "[data-planted]"
LABELS = {"name", "title", "label", "description", "reason", "note", "prompt", "first_name"}
HOLDS_PLANTED = f"""(html) =>
  Boolean(new DOMParser().parseFromString(html, "text/html").querySelector("{PLANTED}"))"""


def markup(place):
    """It would end an attribute or a text box too."""
    return f"{place}\"'></textarea><img data-planted>"


def shows_as_text(page, *places):
    for place in places:
        expect(page.locator("body")).to_contain_text(markup(place).partition("<img")[0])
    expect(page.locator(PLANTED)).to_have_count(0)


def test_in_the_chat_the_inbox_and_the_pages_that_show_a_run(agent, model, server, open_page):
    def queue_replies():
        model.will_stream(
            chunk(reasoning_content=markup("reasoning")),
            chunk(content=markup("saying")),
            call_chunk(0, "ledger__balance", {"account": markup("result")}),
            call_chunk(1, "ledger__pay", {"payee": markup("payee"), "amount": 5}),
            ending("tool_calls"),
        )
        model.will_say(f"{markup('answer')}\n\n| a |\n|-|\n| {markup('cell')} |\n\n", code)

    code = f"```{markup('language')}\n{markup('code')}\n```"
    admin = person("admin", "treasury", is_superuser=True)
    change(tool("ledger.pay"), description=markup("tool"))
    add_rule(agent, "before", approvers="treasury")
    labels = {"name": markup("agent"), "description": markup("about")}
    publish(change(agent, starter_prompts=markup("starter"), **labels))
    chat = open_page(server, person("requester", first_name=markup("requester")))
    chat.goto("/chat/")
    shows_as_text(chat, "agent", "about", "requester")
    chat.goto("/chat/payments/")
    file = {"name": "<img data-planted>.txt", "mimeType": "", "buffer": b"Some words."}
    chat.locator("#file-chooser").set_input_files(file)
    expect(chat.locator("[data-state=ready]")).to_contain_text(file["name"])
    chat.get_by_role("textbox", name="Message").fill(markup("message"))
    chat.reload()
    shows_as_text(chat, "agent", "about", "starter")
    queue_replies()
    chat.get_by_role("button", name="Send").click()
    expect(chat.locator('.turn[data-status="waiting"]')).to_contain_text(file["name"])
    shows_as_text(chat, "message", "reasoning", "saying", "result", "payee")

    page, call = open_page(server, admin), ToolCall.objects.get(is_write=True)
    for path in ("", f"batch/{call.turn}/", f"{call.pk}/"):
        page.goto(f"/approvals/{path}")
        shows_as_text(page, "agent", "requester", "payee")
    page.get_by_role("button", name="Approve", exact=True).click()
    chat.get_by_role("button", name="Poor answer").click()
    chat.get_by_label("What was wrong?").fill(markup("opinion"))
    chat.keyboard.press("Enter")
    for _streamed_then_stored in range(2):
        shows_as_text(chat, "answer", "cell", "code", "opinion")
        chat.reload()
    chat.locator(".step summary").click()
    expect(chat.locator(".step .result")).to_have_text(f"account {markup('result')} holds 1200.50")

    summarise_runs()
    page.goto(f"{RUNS}{Run.objects.get().pk}/")
    page.get_by_role("link", name="Show the conversation").click()
    shows_as_text(page, "message", "answer", "result")
    page.goto("/admin/agent_sessions/write/")
    shows_as_text(page)
    page.goto(f"/admin/agent_sessions/write/{call.pk}/")
    shows_as_text(page, "payee")
    page.goto(page_of(agent, "playground"))
    queue_replies()
    page.get_by_label("Message").fill(markup("message"))
    page.get_by_role("button", name="Send").click()
    shows_as_text(page, "message", "reasoning", "result", "payee", "answer", "cell", "code")
    page.get_by_text("Step 2").click()
    expect(page.locator(".cs-request").last).to_contain_text("<img data-planted>")
    shows_as_text(page)


def plant_in_every_label():
    for table in apps.get_models():
        if table._meta.app_label in ("auth", "contenttypes") or table._meta.proxy:
            continue
        for field in (field for field in table._meta.fields if field.name in LABELS):
            if field.name == "name" and table in (Tool, PageComponent):
                continue  # These are keys, which versions refer to.
            for row in table._base_manager.all():
                with suppress(ValidationError):  # Such as a name that is a slug.
                    text = field.clean(markup(str(row.pk)[:4]), row)
                    table._base_manager.filter(pk=row.pk).update(**{field.name: text})
    PageComponent.objects.update(settings={"kind": "text", "text": markup("text")})
    McpServer.objects.get().tools.create(name=markup("tool"), effect="read", input_schema={})
    ToolCall.objects.update(arguments={markup("key"): markup("value")})


@pytest.mark.timeout(300)
def test_in_any_label_on_any_page_of_the_console(model, server, open_page):
    admin = person("admin", is_superuser=True)
    agent = add_one_of_everything(person("owner", "operators"), address=model.api_base)
    publish(change(agent, name=markup("agent"), description=markup("about")))
    plant_in_every_label()
    page = open_page(server, admin)

    answers = {route.name: page.request.get(route.path) for route in routes("admin/")}

    showing = {
        name: answer.text()
        for name, answer in answers.items()
        if "html" in answer.headers.get("content-type", "") and "data-planted" in answer.text()
    }
    assert [name for name, answer in answers.items() if answer.status >= 500] == []
    assert len(showing) > 100
    assert page.evaluate(HOLDS_PLANTED, markup("unescaped"))
    assert [name for name, html in showing.items() if page.evaluate(HOLDS_PLANTED, html)] == []
