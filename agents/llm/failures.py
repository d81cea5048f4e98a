"""Why a model gave no answer, and whose fault that is."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from enum import Enum
from typing import Any

from config.core import exact_json

RETRY_STATUSES = {408, 409, 429, 500, 502, 503, 504, *range(520, 530)}

_OUTPUT_LIMIT = re.compile(r"(?i)max_(\w+_)?tokens\W.{0,40}is too (large|big|high)")
_CONTEXT = re.compile(r"(?i)context[ _](length|window|limit|size)|(prompt|input) is too long")
_TOO_LARGE = re.compile(r"(?i)HTTP 413|input token count.{0,40}exceeds|range of input length")
_SETTING = re.compile(
    r"(?i)temperature|top_?[pk]\b|max_?(completion_?|output_?)?tokens|stream_options|tool_?choice"
    r"|parallel_tool_calls|response_format|reasoning_effort|enable_thinking|budget_tokens"
    r"|cache_control|\btools\b|function_?declarations|tool use|function calling"
    r"|(unknown|unsupported|unrecognized|unexpected)[ _](request )?(parameter|argument|field|name)"
    r"|extra inputs|(invalid|unknown) model|model\b.{0,80}not (exist|found)|not a valid model"
    r"|api[ _-]?(key|version)|credit|billing|quota|arrearage|good standing|usage limit"
    r"|location is not supported"
)


class Fault(Enum):
    PASSING = "it may work in a moment"
    OUTAGE = "the model is of no use to anyone, and asking again will not help"
    SETTINGS = "this request's parameters are wrong, not its messages"
    CONTENT = "the provider refuses these messages"


class ModelFailure(Exception):
    """Its message completes “The model X failed: …”."""

    def __init__(
        self,
        why: str,
        fault: Fault = Fault.OUTAGE,
        *,
        retry_after: float | None = None,
        status: int | None = None,
    ) -> None:
        super().__init__(why)
        self.fault = fault
        self.retry_after = retry_after
        self.status = status
        self.has_spoken = False
        """Words were shown. They cannot be taken back, and a second try would double them."""

    @classmethod
    def from_response(cls, status: int, body: bytes, retry_after: str | None) -> "ModelFailure":
        if status == 401:
            # Providers quote part of the key in this answer.
            return cls(f"it refused the API key (HTTP {status})", status=status)
        detail = "" if status == 403 else error_in(body)
        why = f"it answered HTTP {status}" + (f" ({detail})" if detail else "")
        if status == 403:
            why = "it refused the API key, or this use of it (HTTP 403)"
        wait = seconds_until(retry_after)
        return cls(why, _fault_of(status, detail), retry_after=wait, status=status)

    @classmethod
    def from_stream(cls, error: Any) -> "ModelFailure":
        """An error that came after HTTP 200 counts as the status that it names."""
        detail = error_text(error)
        status = _status_in(error) or (400 if _CONTEXT.search(detail) else None)
        if status in (401, 403):
            return cls.from_response(status, b"", None)
        why = f"it broke off with an error ({detail or 'no reason given'})"
        return cls(why, _fault_of(status, detail) if status else Fault.PASSING, status=status)


def says_too_long(failure: str) -> bool:
    """Whether a shorter request may be answered."""
    is_about_size = _CONTEXT.search(failure) or _TOO_LARGE.search(failure)
    return bool(is_about_size) and not _OUTPUT_LIMIT.search(failure)


def _status_in(error: Any) -> int | None:
    while isinstance(error, dict):
        for key in ("code", "status", "status_code"):
            if re.fullmatch(r"[45][0-9]{2}", code := str(error.get(key))):
                return int(code)
        error = error.get("error")
    return None


def _fault_of(status: int, detail: str) -> Fault:
    if status in RETRY_STATUSES:
        return Fault.PASSING
    if status not in (400, 413, 422):
        return Fault.OUTAGE
    if _OUTPUT_LIMIT.search(detail) or (_SETTING.search(detail) and not _CONTEXT.search(detail)):
        return Fault.SETTINGS
    return Fault.CONTENT


def seconds_until(retry_after: str | None) -> float | None:
    """The header holds seconds or a date."""
    if not retry_after:
        return None
    if re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", retry_after):
        return float(retry_after)
    try:
        when = parsedate_to_datetime(retry_after)
    except (ValueError, OverflowError):
        return None
    return max(0, (when.replace(tzinfo=when.tzinfo or UTC) - datetime.now(UTC)).total_seconds())


def error_in(body: bytes) -> str:
    with suppress(ValueError):
        return error_text(exact_json.loads(body))
    return ""


def error_text(error: Any) -> str:
    field = ""
    while isinstance(error, dict | list) and error:
        if isinstance(error, list):
            error = error[0]
            continue
        field = error.get("param") or field
        error = next(filter(None, map(error.get, ("error", "message", "detail", "msg"))), None)
    if not isinstance(error, str):
        return ""
    return error if not isinstance(field, str) or field in error else f"{field}: {error}"
