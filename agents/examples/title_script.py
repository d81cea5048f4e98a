"""The stand-in's title for a conversation: its first message, without the little words."""

import re

from config.core import exact_json

MAX_WORDS = 7

_LITTLE_WORDS = re.compile(
    r"(?i)\b(?:the|an?|is|are|does|do|has|have|that|their|its|please|why|which|attached)\s+"
)
_LOOSE_END = re.compile(r"(?:\s+(?:from|against|to|of|for|and))+$")


def title_for(given: str) -> str:
    first = exact_json.loads(given)
    task = first["message"].partition("\n\n")[0]  # A form's values follow it.
    message = task or " ".join(first["files"])
    words = _LITTLE_WORDS.sub("", message).strip().rstrip("?.!？。！").split()  # noqa: RUF001
    title = _LOOSE_END.sub("", " ".join(words[:MAX_WORDS]))
    return title[:1].upper() + title[1:]
