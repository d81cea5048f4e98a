"""How the stand-in plays remembering, forgetting and the extraction of memories."""

import re
from contextlib import suppress
from typing import Any

from agents.examples.scripting import Script, Step, as_plain_text, paragraphs
from config.core import exact_json

REMEMBER, FORGET = "remember", "forget"
EXAMPLE = "Remember that I pay the carriers on Fridays"
EXTRACTION = "You keep notes on one user"

_FIELDS = {
    "preferences": re.compile(r"(?i)\bI (prefer|like|want)\b"),
    "usual_entities": re.compile(r"(?i)\bI (work|look after)\b"),
    "habits": re.compile(r"(?i)\bI (usually|always|never|pay)\b"),
}


def memory_script(asked: str, system_prompt: str) -> Script | None:
    lines = re.findall(r'^\{"id":.*"field":.*\}$', system_prompt, re.MULTILINE)
    entries = [exact_json.loads(line) for line in lines]
    if wish := re.match(r"(?is)\s*remember that (.+)", asked):
        return _remember(wish[1])
    if wish := re.match(r"(?is)\s*forget (?:that |about )?(.+?)[.!\s]*$", asked):
        return _forget(wish[1], entries)
    return _recall(entries) if asked.casefold().startswith("what do you remember") else None


def _field_of(text: str) -> str | None:
    return next((name for name, pattern in _FIELDS.items() if pattern.search(text)), None)


def _remember(words: str) -> Script:
    arguments = {"quote": words, "field": _field_of(words) or "preferences"}
    [result] = yield Step("", [(REMEMBER, arguments)])
    if result.startswith("Error"):
        return as_plain_text(result)
    return "I will remember that. You can see and change it under **Memory**."


def _forget(words: str, entries: list[dict[str, Any]]) -> Script:
    ids = [entry["id"] for entry in entries if words.casefold() in entry["text"].casefold()]
    which = {"everything": True} if words.casefold().startswith("everything") else {"ids": ids}
    [result] = yield Step("", [(FORGET, {"quote": words, **which})])
    if result.startswith("Error"):
        return as_plain_text(result)
    return "I remember nothing like that." if "deleted: 0" in result else "I have forgotten it."


def _recall(entries: list[dict[str, Any]]) -> Script:
    yield from ()
    if not entries:
        return f"Nothing. Try: “{EXAMPLE}”."
    return paragraphs("You told me:", "\n".join(f"- {as_plain_text(e['text'])}" for e in entries))


def extraction(given: str) -> Step:
    """It notes each message that begins like “I prefer” or “I usually”."""
    notes = []
    with suppress(ValueError):
        for said in exact_json.loads(given)["statements"]:
            if (text := said["text"]).startswith("I ") and (field := _field_of(text)):
                words = {"text": text[:300], "quote": text[:40]}
                notes.append({"field": field, "statement": said["number"], **words})
    return Step(exact_json.dumps({"notes": notes[:20]}))
