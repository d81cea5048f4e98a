"""JSON whose numbers keep every digit: nothing passes through a float."""

import hashlib
from decimal import Decimal, InvalidOperation
from typing import Any

import msgspec
from django.utils.functional import Promise

MAX_DIGITS = 400


class Number(Decimal):
    """A decimal that is written in plain digits, on a page as on the wire."""

    __slots__ = ()

    def __str__(self) -> str:
        return format(self, "f")

    __repr__ = __str__


def _read_number(text: str) -> Number:
    try:
        number = Number(text)
    except InvalidOperation:
        number = None
    # 1e999999999 is short to send and a gigabyte to print.
    if number is None or abs(number.adjusted()) > MAX_DIGITS or len(str(number)) > MAX_DIGITS:
        raise ValueError(f"a number has more than {MAX_DIGITS} digits")
    return number


def _write_other(value: object) -> object:
    if isinstance(value, Number):
        return msgspec.Raw(str(value))
    if isinstance(value, str | Promise):  # Marked-safe and lazily translated text.
        return "".join((str(value), ""))
    raise TypeError(f"{type(value).__name__} cannot be written as JSON")


_decoder = msgspec.json.Decoder(float_hook=_read_number)
_encoder = msgspec.json.Encoder(decimal_format="number", enc_hook=_write_other)
_sorting_encoder = msgspec.json.Encoder(
    decimal_format="number", enc_hook=_write_other, order="sorted"
)

encode = _encoder.encode


def loads(data: str | bytes) -> Any:
    """Raises ValueError for anything that is not JSON."""
    try:
        return _decoder.decode(data)
    except msgspec.DecodeError as error:
        raise ValueError(str(error)) from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


def dumps(value: object, *, indent: int = 0) -> str:
    data = encode(value)
    return (msgspec.json.format(data, indent=indent) if indent else data).decode()


def canonical(value: object) -> bytes:
    """The same bytes for equal values, whatever their key order or trailing zeros."""
    return _sorting_encoder.encode(_without_trailing_zeros(value))


def digest(value: object) -> str:
    """The same SHA-256 for equal values."""
    return hashlib.sha256(canonical(value)).hexdigest()


def differs(stored: object, wanted: object) -> bool:
    """Lists and objects are compared as JSON, because to Python true equals 1."""
    if isinstance(wanted, list | dict):
        return canonical(stored) != canonical(wanted)
    return stored != wanted


def _without_trailing_zeros(value: object) -> object:
    if isinstance(value, dict):
        return {key: _without_trailing_zeros(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_trailing_zeros(item) for item in value]
    if isinstance(value, Decimal):
        # Decimal.normalize() would round to 28 digits.
        return int(value) if value == int(value) else Number(format(value, "f").rstrip("0"))
    return value


def depth(value: object) -> int:
    """How many objects and lists deep the value goes."""
    levels, level = 0, [value]
    while containers := [item for item in level if isinstance(item, dict | list)]:
        levels += 1
        level = [
            child
            for item in containers
            for child in (item.values() if isinstance(item, dict) else item)
        ]
    return levels
