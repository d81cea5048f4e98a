"""The data in a stored result. Pages import this at start-up, so it must not load the MCP SDK."""

import re
from contextlib import suppress
from typing import Any

from config.core import exact_json

STRUCTURE_FOLLOWS = "[The result as structured data:]"
JSON_BEGINS = re.compile(r'^(?:\{|\[\s*[-\d"{\[\]])', re.MULTILINE)
_JSON_ENDS = re.compile(r"^(?!\[[A-Za-z]).*[}\]]$", re.MULTILINE)


def data_in(text: str) -> tuple[Any, str]:
    """The exact JSON in a result's text, and the words around it. With no JSON, the text itself."""
    with suppress(ValueError):
        return exact_json.loads(text), ""
    rest = text.rpartition(f"\n{STRUCTURE_FOLLOWS}\n")[2]
    ends = [match.end() for match in _JSON_ENDS.finditer(rest)]
    if ends and (begins := JSON_BEGINS.search(rest)):
        data = rest[begins.start() : ends[-1]]
        words = f"{rest[: begins.start()]} {rest[ends[-1] :]}".strip()
        if JSON_BEGINS.search(rest, ends[-1]):  # It breaks off: what is whole is only a part.
            return text.strip(), ""
        # A list often comes as one part for each object.
        for attempt in (data, "[" + data.replace("}\n{", "},{") + "]"):
            with suppress(ValueError):
                return exact_json.loads(attempt), words
    return text.strip(), ""
