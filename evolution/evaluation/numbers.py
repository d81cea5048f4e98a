"""The numbers in an answer, however they are written."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

_WRITTEN = re.compile(
    r"[1-9][0-9]{0,2}(?: [0-9]{3}(?![0-9]))+(?:[.,][0-9]+)?"
    r"|(?:(?<![\w.])\.)?[0-9]+(?:[.,'\u2019][0-9]+)*"
)
_FORMS = (
    re.compile(r"(?P<whole>[1-9][0-9]{0,2}(?:,[0-9]{2,3})*,[0-9]{3})(?:\.(?P<part>[0-9]+))?"),
    re.compile(r"(?P<whole>[0-9]*)(?:[.,](?P<part>[0-9]+))?"),
    re.compile(r"(?P<whole>[0-9]{1,3}(?:\.[0-9]{3})+)(?:,(?P<part>[0-9]+))?"),
    re.compile(r"(?P<whole>[0-9]{1,3}(?:['\u2019 ][0-9]{3})+)(?:[.,](?P<part>[0-9]+))?"),
)
"""The first that fits counts, so 1,234 is a thousand and more, and 1.234 is not."""
_CODE = (
    "(?:AED|AUD|BRL|CAD|CHF|CNY|CZK|DKK|EUR|GBP|HKD|HUF|IDR|ILS|INR|JPY|KRW|MXN|MYR|NOK|NZD|PHP"
    "|PLN|RMB|RON|SAR|SEK|SGD|THB|TRY|TWD|USD|VND|ZAR|Rs\\.?)"
)
_CURRENCY = rf"(?:[A-Z]{{0,2}}[$€£¥₹]|{_CODE})"
_MINUS = re.compile(rf"(?<![0-9A-Za-z%])[-\u2212\u2013](?:{_CURRENCY} ?|[A-Z]{{3}} )?\Z")
_MINUS_AFTER = re.compile(r"[-\u2212](?![\w$€£¥₹-]| ?[0-9])")
_OPENED = re.compile(rf"\( ?(?:{_CURRENCY} ?)?\Z")
_CLOSED = re.compile(rf" ?{_CURRENCY}?\)")

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?"
    r"|Sep(?:t|tember)?|Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b"
)
_DAY = r"(?:3[01]|[12][0-9]|0?[1-9])(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)[0-9]{2}"
_END = r"(?![0-9]|[.,][0-9])"
_MOMENTS = (
    rf"(?:{_YEAR}-[0-9]{{2}}-[0-9]{{2}}T)?[0-9]{{1,2}}(?::[0-9]{{2}}){{1,2}}(?![0-9])(?:\.[0-9]+)?",
    r"[0-9]{1,2}(?:\.[0-9]{2})? ?(?i:[ap]\.?m\b|o'clock)",
    rf"{_DAY}\.? (?:of )?{_MONTH}(?:,? {_YEAR}{_END})?",
    rf"{_MONTH} (?:{_DAY}(?:,? {_YEAR})?|{_YEAR}){_END}",
    rf"{_YEAR}-(?:0[1-9]|1[0-2])(?:-[0-9]{{2}})?{_END}",
    rf"{_YEAR}年|[0-9]{{1,2}}月(?:[0-9]{{1,2}}[日号])?",
)
_MOMENT = re.compile(rf"(?<![0-9A-Za-z])(?<![0-9][.,])(?:{'|'.join(_MOMENTS)})")

_LETTER = "A-Za-zÀ-ÖØ-öø-ɏ"
_WORD = re.compile(
    rf"#?[0-9{_LETTER}]+(?:(?:[-\u2010_/.]|(?<=[0-9])[,'](?=[0-9]))[0-9{_LETTER}]+)*"
)
_FIGURE = r"(?!0[0-9])[0-9]+(?:[.,'][0-9]+)*"
_QUANTITY = re.compile(
    rf"(?P<code>{_CODE})?(?P<rest>(?(code)-?)(?:{_FIGURE})(?:-{_FIGURE})?"
    rf"(?:{_CODE}|kg|km|ms|h|x)?(?:[-/][a-z]{{2,}})*)"
)
"""A word with digits that is no identifier: EUR120, 120kg, 10-20, 30-day, 120/month."""
_GROUP = re.compile(r"0[0-9]{2}(?:[.,][0-9]+)?")
_LEFT_OUT = "\ufffc"
MAX_DIGITS = 100


def numbers_in(text: str) -> Iterator[Decimal]:
    """Each has one reading: (50) is negative, and 3 100 is one number.

    The digits of identifiers, dates and times are none.
    """
    text = _MOMENT.sub(_LEFT_OUT, unicodedata.normalize("NFKC", text))
    text = _WORD.sub(_unless_identifier, text)
    for match in _WRITTEN.finditer(text):
        if len(match[0]) > MAX_DIGITS:
            continue
        before, end = text[max(match.start() - 8, 0) : match.start()], match.end()
        is_bracketed = _OPENED.search(before) and _CLOSED.match(text, end)
        is_negative = is_bracketed or _MINUS.search(before) or _MINUS_AFTER.match(text, end)
        for value in _values(match[0]):
            yield value.copy_negate() if is_negative else value


def _unless_identifier(word: re.Match[str]) -> str:
    text, start = word[0], word.start()
    goes_on = re.fullmatch(r"[0-9][ \u2019]", word.string[max(start - 2, 0) : start])
    if not any(map(str.isdigit, text)) or (goes_on and _GROUP.match(text)):
        return text
    if start and word.string[start - 1] == "." and text.isdigit():  # As in .05
        return text
    if found := _QUANTITY.fullmatch(text):
        return f"{found['code']} {found['rest']}" if found["code"] else text
    return _LEFT_OUT


def _values(written: str) -> list[Decimal]:
    for form in _FORMS:
        if found := form.fullmatch(written):
            whole = re.sub(r"\D", "", found["whole"]) or "0"
            return [Decimal(f"{whole}.{found['part']}" if found["part"] else whole)]
    if "," in written:  # A list with no spaces.
        return [value for part in written.split(",") for value in _values(part)]
    return []
