"""Images in users' messages. A block holds only a note of each, and its bytes are read once."""

import base64
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from django.utils.translation import gettext as _

from config.core.errors import Invalid, TooLarge
from sessions.engine.events import StoredBlock
from sessions.files.attaching import Note, files_of
from sessions.files.pictures import SIGNATURES, image_type
from sessions.files.reading import NewFile, from_base64
from sessions.models import UserFile

MAX_IMAGES_PER_MESSAGE = 8
MAX_IMAGE_BYTES = 2_500_000
MAX_IMAGES_SENT = 20
MAX_BYTES_SENT = 12_000_000


def read_image(media_type: str, data: str, *, field: str) -> NewFile:
    """From base64. What it holds must be what its type says."""
    if media_type not in SIGNATURES:
        raise Invalid(_("Use one of these types: %s.") % ", ".join(SIGNATURES), field=field)
    content = from_base64(data, field=field)
    if len(content) > MAX_IMAGE_BYTES:
        raise TooLarge(_("An image may have %s bytes.") % f"{MAX_IMAGE_BYTES:,}", field=field)
    if image_type(content) != media_type:
        raise Invalid(_("This is not an image of the type %s.") % media_type, field=field)
    return NewFile("", content, UserFile.Kind.IMAGE, for_model=content)


def images_of(block_data: Any) -> list[Note]:
    return [note for note in files_of(block_data) if note["kind"] == UserFile.Kind.IMAGE]


def images_to_send(blocks: Iterable[StoredBlock]) -> list[str]:
    """The ids of the newest ones: providers limit a request's size."""
    notes = [note for block in blocks if block.data for note in images_of(block.data)]
    chosen, size = [], 0
    for note in notes[: -MAX_IMAGES_SENT - 1 : -1]:
        if (size := size + note["bytes"]) > MAX_BYTES_SENT:
            break
        chosen.append(note["id"])
    return chosen


def data_urls(image_ids: list[str]) -> dict[str, str]:
    return {image_id: _data_url(image_id) for image_id in image_ids}


@lru_cache(maxsize=64)
def _data_url(image_id: str) -> str:
    image = bytes(UserFile.objects.values_list("for_model__data", flat=True).get(pk=image_id))
    return f"data:{image_type(image)};base64,{base64.b64encode(image).decode()}"
