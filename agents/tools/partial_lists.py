"""Whether a tool's answer is only a part of a list, as SQL tools and paged APIs say it."""

import re
from typing import Any

MAX_DEPTH = 4

_SAYS_MORE = re.compile(
    r"(?:is)?(?:truncated|cut|partial)|(?:has)?more(?:page|rows|results|records)?"
    r"|(?:odata|has)?next(?:page|records)?(?:cursor|token|link|url|offset)?"
)
_SAYS_TOTAL = re.compile(
    r"(?:odata|row)?count|total(?:count|rows|results|records|size|items|elements)"
)


def sign_of_more(answer: Any, count: int, *, total_counts: bool, depth: int = 0) -> str:
    """The name of the field that shows that there are more than `count` rows, if any does.

    Beside a list of payments, a bare `total` may be their sum: `total_counts` says that it is not.
    """
    for name, value in answer.items() if isinstance(answer, dict) and depth < MAX_DEPTH else ():
        word = re.sub(r"[\W_]", "", name.casefold())
        is_count = _SAYS_TOTAL.fullmatch(word) or (total_counts and word == "total")
        if (is_count and type(value) is int and value > count) or (
            value and _SAYS_MORE.fullmatch(word)
        ):
            return name
        if found := sign_of_more(value, count, total_counts=total_counts, depth=depth + 1):
            return found
    return ""
