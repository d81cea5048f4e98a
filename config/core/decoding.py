from contextlib import suppress

from charset_normalizer import from_bytes


def decode_text(data: bytes) -> str | None:
    """None if it is not text. Line ends and a stray NUL are left as they are."""
    # Valid UTF-8 is not put to a guess, which takes unusual text for another encoding.
    # UTF-16 can pass for it, but is full of zero bytes.
    if data.count(0) * 4 <= len(data):
        with suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    match = from_bytes(data, cp_isolation=["utf_16", "gb18030", "cp1252"]).best()
    return None if match is None else str(match)
