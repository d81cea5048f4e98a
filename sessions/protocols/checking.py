"""Checks on the single values of a request, which every protocol makes alike."""

from typing import Any

from pydantic import RootModel

from config.core.checking import validate
from sessions.engine.starting import Caption, Key, MessageText, OutputSchema

_key, _schema = RootModel[Key], RootModel[OutputSchema | None]
_caption, _words = RootModel[Caption], RootModel[MessageText]


def checked_key(text: str, path: str) -> str:
    return validate(_key, text, within=path).root


def checked_idempotency_key(header: str) -> str:
    return header and checked_key(header, "Idempotency-Key")


def checked_text(text: str, path: str, *, may_be_empty: bool) -> str:
    return validate(_caption if may_be_empty else _words, text, within=path).root


def checked_schema(value: Any, path: str) -> dict[str, Any] | None:
    return validate(_schema, value, within=path).root
