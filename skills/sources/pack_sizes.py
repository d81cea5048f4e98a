"""What a git pack would unpack to. dulwich believes each object's stated size, however large."""

import zlib

from skills.limits import MAX_SOURCE_FILES, source_limits

MAX_OBJECTS = 4 * MAX_SOURCE_FILES

_OFFSET_DELTA, _HASH_DELTA = 6, 7
_HEADER_LENGTH, _HASH_LENGTH, _STEP = 12, 20, 16384


def check_pack_size(pack: memoryview) -> None:
    limits = source_limits()
    count = int.from_bytes(pack[8:_HEADER_LENGTH])
    if count > MAX_OBJECTS:
        raise limits.too_many()
    at, room = _HEADER_LENGTH, limits.size
    for _object in range(count):
        kind = pack[at] >> 4 & 7
        _size, at = _number(pack, at)
        if kind == _OFFSET_DELTA:
            _offset, at = _number(pack, at)
        elif kind == _HASH_DELTA:
            at += _HASH_LENGTH
        content, at = _inflate(pack, at, room)
        size = len(content)
        if kind in (_OFFSET_DELTA, _HASH_DELTA):
            _base_size, next_at = _number(content, 0)
            size = max(size, _number(content, next_at)[0])
        room -= size
        if room < 0:
            raise limits.too_large()


def _number(data: memoryview | bytearray, at: int) -> tuple[int, int]:
    """Seven bits to a byte, lowest first. Returns it and where it ends."""
    value = 0
    for index in range(10):
        value |= (data[at + index] & 0x7F) << 7 * index
        if data[at + index] < 0x80:
            return value, at + index + 1
    raise source_limits().too_large()


def _inflate(pack: memoryview, at: int, room: int) -> tuple[bytearray, int]:
    stream, content = zlib.decompressobj(), bytearray()
    while not stream.eof:
        chunk = pack[at : at + _STEP]
        if not chunk:
            raise zlib.error("The pack is cut short.")
        content += stream.decompress(chunk)
        at += len(chunk)
        if len(content) > room:
            raise source_limits().too_large()
    return content, at - len(stream.unused_data)
