"""Times the chat page in Chromium: `uv run pytest tests/bench/extremes/chat_page.py -s`."""

import json
import statistics
import threading
from contextlib import suppress
from datetime import timedelta

import psutil
import pytest
from django.utils import timezone
from playwright.sync_api import expect

from sessions.markdown import render_markdown
from sessions.models import Block, Run, Session
from tests.support.builders import person
from tests.support.fake_model import chunk, ending

MESSAGES, OPENINGS, OPENING_LIMIT_MS, TASK_LIMIT_MS = 1000, 7, 500, 100
PIECES, SECONDS_BETWEEN_PIECES = 2000, 0.005
SENTENCE = "The **fuel surcharge** on bill {} rose by $12.50 overnight. "  # Ten words.
CHINESE = "第{}号账单的燃油附加费比上月高。"  # Ten words too.
ROW = "| B-{} | Northern | A | 12.5 | 1,204.10 |\n"
HEADINGS = "| Bill | Carrier | Zone | Weight | Amount |\n| --- | --- | --- | --: | --: |\n"


def repeated(text, count, start=0):
    return "".join(text.format(number) for number in range(start, start + count))


def section(number):
    """A hundred words."""
    start = number * 10
    return (
        f"## Finding {number}\n\n{repeated(SENTENCE, 5, start)}\n\n"
        + repeated(f"- {SENTENCE}\n", 2, start)
        + f"\n{HEADINGS}{repeated(ROW, 4, start)}\n```\nSELECT sum(amount) FROM\n```\n\n"
    )


ANSWERS = {
    "report": "".join(map(section, range(100))),
    "one paragraph": repeated(SENTENCE, 1000),
    "one plain paragraph": repeated(SENTENCE.replace("*", ""), 1000),
    "one table": HEADINGS + repeated(ROW, 2000),
    "one list": repeated(f"- {SENTENCE}\n", 1000),
    "Chinese": repeated(CHINESE, 1000),
}

# The frame after the page's scripts have run, with the last answer drawn.
NOTE_READY = """addEventListener("DOMContentLoaded", () =>
  requestAnimationFrame(() => setTimeout(() => (window.readyAt = performance.now()))))"""
NOTE_LONG_TASKS = """() => {
  window.longTasks = [];
  new PerformanceObserver((list) => longTasks.push(...list.getEntries().map((t) => t.duration)))
    .observe({ type: "longtask" });
}"""
SHOWS_ALL = """(length) => {
  const shown = document.querySelector("[data-digest] > .answer[data-markdown]");
  const tools = [...(shown?.querySelectorAll("footer") ?? [])].map((each) => each.textContent);
  return shown && shown.textContent.length - tools.join("").length === length;
}"""
TEXT_LENGTH = """(html) =>
  new DOMParser().parseFromString(`<div>${html}</div>`, "text/html").body.textContent.length"""


def load():
    return f"(load {psutil.getloadavg()[0]:.1f})"


def cpu_ms():
    """Of the server, the browser and its driver."""
    total = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total * 1000


def add_conversation(agent, user):
    agent.refresh_from_db()
    session = Session.objects.create(user=user, agent=agent, key="long", title="Freight")
    now = timezone.now()
    runs = Run.objects.bulk_create(
        Run(
            session=session,
            user=user,
            version=agent.current_version,
            message_id=str(number),
            status="completed",
            needs_summary=False,
            started_at=now - timedelta(minutes=MESSAGES - number),
            deadline_at=now,
        )
        for number in range(MESSAGES // 2)
    )
    Block.objects.bulk_create(
        Block(session=session, run=run, kind=kind, message_id=f"{kind}{number}", text=text)
        for number, run in enumerate(runs)
        for kind, text in [("user", f"Question {number}"), ("assistant", section(number) * 2)]
    )
    return f"/chat/payments/{session.pk}/"


def test_opening_a_long_conversation(agent, server, open_page):
    address = add_conversation(agent, user := person("requester"))
    page = open_page(server, user)
    page.add_init_script(NOTE_READY)
    times, cpu = [], []
    for _ in range(1 + OPENINGS):
        page.goto("/chat/")
        cpu_before = cpu_ms()
        page.goto(address)
        times.append(page.wait_for_function("() => window.readyAt").json_value())
        cpu.append(cpu_ms() - cpu_before)
        expect(page.locator(".feedback").last).to_be_in_viewport()
        expect(page.locator(".question").last).to_have_text(f"Question {MESSAGES // 2 - 1}")
    first, *later = times
    median = statistics.median(later)
    print(f"\nopens in {median:.0f} ms, slowest {max(later):.0f}, first ever {first:.0f} {load()}")
    print(f"CPU of the server and the browser together: {statistics.median(cpu[1:]):.0f} ms")
    assert median < OPENING_LIMIT_MS


def longest_cpu_ms(trace):
    """Of the page's tasks. Unlike their duration, this leaves out waiting for a busy machine."""
    events = json.loads(trace)["traceEvents"]
    pages = {(e["pid"], e["tid"]) for e in events if e["args"].get("name") == "CrRendererMain"}
    tasks = (e for e in events if e["name"] == "RunTask" and (e["pid"], e["tid"]) in pages)
    return max(task.get("tdur", 0) for task in tasks) / 1000


@pytest.mark.timeout(300)
@pytest.mark.parametrize("pace", ["paced", "at once"])
@pytest.mark.parametrize("shape", ANSWERS)
def test_streaming_a_long_answer(agent, server, model, browser, open_page, shape, pace):
    text, start = ANSWERS[shape], threading.Event()
    size = len(text) // PIECES + 1 if pace == "paced" else len(text)
    pieces = [chunk(content=text[at : at + size]) for at in range(0, len(text), size)]
    paced = [part for piece in pieces for part in (piece, SECONDS_BETWEEN_PIECES)]
    model.will_stream(chunk(reasoning_content="Ready."), start, *paced, ending())
    page = open_page(server, person("requester"))
    page.goto("/chat/payments/")
    length = page.evaluate(TEXT_LENGTH, render_markdown(text))
    page.get_by_role("textbox", name="Message").fill("Report")
    page.keyboard.press("Enter")
    expect(page.locator(".reasoning")).to_be_visible()
    page.evaluate(NOTE_LONG_TASKS)
    browser.start_tracing(page=page, categories=["disabled-by-default-devtools.timeline"])

    start.set()
    page.wait_for_function(SHOWS_ALL, arg=length, polling=500, timeout=200_000)
    page.evaluate("() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    longest = max(page.evaluate("longTasks"), default=0)
    cpu = longest_cpu_ms(browser.stop_tracing())
    shown = f"{longest:.0f}" if longest else "under 50"
    print(f"\n{shape}, {pace}: longest task {shown} ms, most CPU in one {cpu:.0f} ms {load()}")
    assert longest <= TASK_LIMIT_MS
