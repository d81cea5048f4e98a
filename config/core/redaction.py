"""Takes secrets out of text from a service that may have quoted our request."""

import json
from collections.abc import Iterable
from urllib.parse import quote, quote_plus

SHORTEST_SECRET = 6


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    forms = {
        form
        for value in secrets
        for form in (
            value,
            value.rpartition(" ")[2],
            quote(value),
            quote_plus(value),
            json.dumps(value)[1:-1],
        )
        if len(form) >= SHORTEST_SECRET
    }
    for form in sorted(forms, key=len, reverse=True):
        text = text.replace(form, "…")
    return text
