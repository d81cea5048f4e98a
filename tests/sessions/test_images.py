import base64

import pytest
from django.test import Client

from agents.models import LanguageModel
from config.core.models import Blob
from sessions.engine.images import MAX_IMAGE_BYTES, MAX_IMAGES_SENT
from sessions.models import Block, Run, UserFile
from tests.support.builders import change, person
from tests.support.native_streams import ANTHROPIC, GEMINI, claude, claude_text, gemini

PIXEL = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk"
    "+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
PNG = {"data": PIXEL, "media_type": "image/png"}
AS_SENT = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PIXEL}"}}


def padded(count):
    return base64.b64encode(base64.b64decode(PIXEL) + bytes(count)).decode()


def test_an_image_reaches_the_model_in_every_turn_and_is_read_once(agent, requester, model):
    requester.ask("What is this?", images=[PNG], session="s1")
    Blob.objects.update(data=b"read again")
    requester.ask("And now?", session="s1")

    question = [AS_SENT, {"type": "text", "text": "What is this?"}]
    assert [body["messages"][1]["content"] for body in model.requests] == [question] * 2
    assert PIXEL not in str(Block.objects.order_by("pk").first().data)


def test_an_image_alone_over_agui_is_shown_only_to_its_owner(agent, requester, model):
    source = {"type": "data", "value": PIXEL, "mimeType": "image/png"}
    assert "RUN_FINISHED" in requester.agui([{"type": "image", "source": source}]).text

    assert model.requests[0]["messages"][1]["content"] == [AS_SENT]
    listed = requester.get("/agents/payments/sessions/t1/messages").json()["results"]
    assert [message["images"] for message in listed] == [1, 0]
    browser, image = Client(), UserFile.objects.get()
    address = f"/chat/files/{image.pk}"
    browser.force_login(requester.user)
    assert f'src="{address}"' in browser.get(f"/chat/payments/{Run.objects.get().session_id}/").text
    assert browser.get(address)["Content-Type"] == "image/png"
    assert requester.get(f"/files/{image.pk}/content").content == base64.b64decode(PIXEL)
    browser.force_login(person("administrator", is_superuser=True))
    assert browser.get(address).status_code == 404


def test_bad_images_are_refused_before_a_run_begins(agent, requester, model):
    svg = base64.b64encode(b"<svg/>").decode()
    cases = [
        ([{"data": svg, "media_type": "image/svg+xml"}], 400, "one of these types"),
        ([{**PNG, "data": svg}], 400, "not an image of the type"),
        ([{**PNG, "data": model.base_url}], 400, "No address is fetched"),
        ([{**PNG, "data": padded(MAX_IMAGE_BYTES)}], 413, "2,500,000 bytes"),
        ([PNG] * 9, 400, "at most 8"),
        ([], 400, "message is empty"),
    ]
    for images, status, told in cases:
        answer = requester.post("/agents/payments/runs", json={"message": "", "images": images})
        assert (answer.status_code, told in answer.text) == (status, True), answer.text
    linked = requester.agui([{"type": "image", "source": {"type": "url", "value": model.base_url}}])

    assert (linked.status_code, linked.json()["field"]) == (400, "messages.0.content.0.source")
    assert (Run.objects.count(), model.requests) == (0, [])


def test_a_repeated_key_must_come_with_the_same_images(agent, requester):
    def send(image):
        body = {"message": "Look", "images": [image]}
        return requester.post("/agents/payments/runs", json=body, headers={"Idempotency-Key": "k"})

    answers = [send(image).status_code for image in (PNG, PNG, {**PNG, "data": padded(1)})]

    assert (answers, UserFile.objects.count()) == ([200, 200, 409], 1)


def test_only_the_newest_images_are_sent(agent, requester, model):
    for _ in range(3):
        model.will_say("Seen.")
        requester.ask("Look", images=[PNG] * 8, session="s1")

    assert model.bodies[-1].count(PIXEL.encode()) == MAX_IMAGES_SENT
    assert "left out" in model.requests[-1]["messages"][1]["content"][0]["text"]


@pytest.mark.parametrize(
    ("provider", "stream"),
    [(ANTHROPIC, claude(claude_text("A dot."))), (GEMINI, gemini({"text": "A dot."}))],
)
def test_other_formats_get_the_image_too(agent, requester, model, provider, stream):
    change(LanguageModel.objects.get(), **provider, api_base=model.base_url)
    model.will_stream(*stream)

    assert requester.ask("What is this?", images=[PNG])["output"] == "A dot."
    assert f'"{PIXEL}"'.encode() in model.bodies[0]
