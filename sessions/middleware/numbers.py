"""Finding card, bank account and ID numbers in text. In doubt, a long number counts as one."""

import re
from collections.abc import Callable, Collection, Container, Iterator
from dataclasses import dataclass

from stdnum import iban, luhn
from stdnum.br import cpf
from stdnum.cn import ric
from stdnum.es import dni, nie
from stdnum.it import codicefiscale
from stdnum.us import itin, ssn

from agents.behaviour import Masked

LABEL_REACH = 50

_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_NARROW |= dict.fromkeys((0xA0, 0x2009, 0x202F, 0x3000), ord(" "))
_NARROW |= dict.fromkeys(range(0x2010, 0x2015), ord("-"))
_ESCAPE_OR_UUID = re.compile(
    r"\\(?:u[0-9a-fA-F]{4}|[nrt])|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b"
)
_ENOUGH_DIGITS = re.compile(r"\d\d")

# Not the middle of a longer number, nor either side of a decimal point.
_BEGIN, _END = r"(?<!\d)(?<!\d\.)", r"(?![\dA-Za-z]|\.\d\d)"
_WORD = r"(?<![\dA-Za-z])"
_DATE = r"(?:19|20)\d\d-?(?:0[1-9]|1[0-2])-?(?:0[1-9]|[12]\d|3[01])"
# A space joins only groups of four, or an amount after the number would become part of it.
_GROUPED = r"\d{4}(?: \d{4}){1,6}(?: \d{1,3}(?![\d,.]?\d))?|\d+(?:-\d+){0,7}"
_IS_TIME = re.compile(rf"{_DATE}|1[5-9]\d{{11}}$")
_IN_A_CODE = re.compile(r"(?:[\dA-Za-z][-_/]|[A-Za-z+$€£¥])$")


def _label(words: str) -> re.Pattern[str]:
    filler = r"(?:[\W_]|number|num|nr|no|id|code|is|号码|号|码|为|是){0,12}"
    return re.compile(rf"(?:{words}){filler}$", re.IGNORECASE)


_ACCOUNT_LABEL = _label("account|acct|a/c|iban|konto|账号|帐号|账户|帐户|卡号|帳號|帳戶")
_SSN_LABEL = _label("ssn|itin|social.security")
_OTHER_LABEL = _label(
    "invoice|inv|order|bill|receipt|reference|ref|tracking|amount|total|balance"
    "|发票|发票代码|订单|单号|流水|金额|余额"
)


def narrowed(text: str) -> str:
    """With full-width characters and typographic spaces and dashes as ASCII. The length stays."""
    return text if text.isascii() else text.translate(_NARROW)


def plain(written: str) -> str:
    """The same for every way of writing one number."""
    return re.sub(r"[ .-]", "", narrowed(written)).upper()


def _before(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - LABEL_REACH) : match.start()]


def _is_card(match: re.Match[str]) -> bool:
    digits = plain(match[0])
    has_issuer = re.match(r"4\d{12}|(?:2[2-7]|[356]\d|8[12])\d{12}", digits)
    return bool(has_issuer) and luhn.is_valid(digits)


def _is_resident_id(match: re.Match[str]) -> bool:
    """Its place of birth is not looked up: districts come and go."""
    number = plain(match[0])
    return bool(re.match(_DATE, number[6:])) and ric.calc_check_digit(number) == number[-1]


def _is_us_id(match: re.Match[str]) -> bool:
    is_marked = "-" in match[0] or _SSN_LABEL.search(_before(match))
    return bool(is_marked) and (ssn.is_valid(plain(match[0])) or itin.is_valid(plain(match[0])))


def _is_account(match: re.Match[str]) -> bool:
    """These have no common checksum, so the length and the words before it decide."""
    written, digits = match[0], plain(match[0])
    if not 8 <= len(digits) <= 32 or ("-" in written and re.fullmatch(_DATE, written)):
        return False
    if _ACCOUNT_LABEL.search(before := _before(match)):
        return True
    if len(digits) < 12 or _IS_TIME.match(digits):
        return False
    if _IN_A_CODE.search(before) or _OTHER_LABEL.search(before):
        return False
    if " " in written:  # As against a row of years or of round amounts.
        return len(digits) >= 16 and bool(len(digits) % 4 or re.search(r"^62|\b0", written))
    return "-" not in written or (len(digits) >= 16 and not re.search(_DATE + "-", written))


@dataclass(frozen=True)
class _Shape:
    kind: Masked
    pattern: re.Pattern[str]
    fits: Callable[[re.Match[str]], bool]


def _shape(kind: Masked, pattern: str, fits: Callable[[re.Match[str]], bool]) -> _Shape:
    return _Shape(kind, re.compile(rf"{_BEGIN}(?:{pattern}){_END}", re.ASCII | re.I), fits)


_IBAN = re.compile(r"[A-Z]{2}\d\d(?:[ -]?[A-Z\d]){11,30}", re.ASCII | re.I)
_ANY_NUMBER = _shape("bank_account", _GROUPED, _is_account)
_SHAPES = (
    _shape("id_number", r"\d{6}[ -]?\d{8}[ -]?\d{3}[\dX]", _is_resident_id),
    _shape("id_number", rf"{_WORD}(?<!\w-)\d{{3}}([ -]?)\d\d\1\d{{4}}(?!-\d)", _is_us_id),
    _shape("id_number", r"\d{3}\.\d{3}\.\d{3}-\d\d", lambda m: cpf.is_valid(m[0])),
    _shape("id_number", rf"{_WORD}(?<!-)\d{{8}}[A-Z]", lambda m: dni.is_valid(m[0])),
    _shape("id_number", rf"{_WORD}[XYZ]\d{{7}}[A-Z]", lambda m: nie.is_valid(m[0])),
    _shape(
        "id_number",
        rf"{_WORD}[A-Z]{{6}}\d\d[A-Z]\d\d[A-Z]\d{{3}}[A-Z]",
        lambda m: codicefiscale.is_valid(m[0]),
    ),
    _shape("card", r"\d{13,19}|62\d\d(?:[ -]{1,2}\d{4}){3}[ -]\d{1,3}|62\d{4} \d{13}", _is_card),
    _shape("card", r"\d{4}(?:[ -]{1,2}\d{4}){3}|\d{4}[ -]\d{6}[ -]\d{4,5}", _is_card),
    _shape("card", r"\d{4}(?:[ -]\d{4}){2}(?:[ -]\d{4})?[ -]\d{1,3}", _is_card),
    _ANY_NUMBER,
)

Found = tuple[int, int, Masked]


def find_numbers(text: str, kinds: Collection[Masked], known: Container[str] = ()) -> list[Found]:
    """Start, end and kind, in order. A number that is `known`, in plain form, needs no label."""
    text = narrowed(text)
    if not _ENOUGH_DIGITS.search(text):
        return []
    text = _ESCAPE_OR_UUID.sub(lambda match: "\n" * len(match[0]), text)
    found: list[Found] = []

    def take(kind: Masked, spans: Iterator[tuple[int, int]]) -> str:
        """The text with these blanked, so that no later shape finds a part of them."""
        pieces, done = [], 0
        for start, end in spans:
            found.append((start, end, kind))
            pieces += [text[done:start], "\n" * (end - start)]
            done = end
        return "".join([*pieces, text[done:]])

    if "bank_account" in kinds:
        text = take("bank_account", _ibans(text))
    for shape in _SHAPES:
        if shape.kind in kinds:
            text = take(shape.kind, _spans(shape, text, known))
    return sorted(found)


def _spans(shape: _Shape, text: str, known: Container[str]) -> Iterator[tuple[int, int]]:
    position = 0
    while match := shape.pattern.search(text, position):
        position = match.start() + 1
        if len(match[0]) >= 8 and (plain(match[0]) in known or shape.fits(match)):
            position = match.end()
            yield match.span()


def _ibans(text: str) -> Iterator[tuple[int, int]]:
    """The pattern runs on into the next words, so each possible end is tried."""
    position = 0
    while match := _IBAN.search(text, position):
        position = match.start() + 1
        for word in re.finditer(r"[^ -]+", match[0]):
            if word.end() >= 15 and iban.is_valid(match[0][: word.end()], check_country=False):
                position = match.start() + word.end()
                yield match.start(), position
                break
