"""A client's message: a new request, or answers to what its task waits for.

A data part holds every number as a double, so ids and money travel as strings.
"""

import re
import uuid
from decimal import Decimal
from typing import Any

import pydantic
from a2a import types
from django.utils.translation import gettext as _
from google.protobuf.json_format import MessageToDict  # type: ignore[import-untyped]

from config.core import exact_json
from config.core.checking import validate
from config.core.errors import Invalid
from sessions.engine.starting import NewMessage
from sessions.files.attaching import MAX_FILES_PER_MESSAGE, Attachment, too_many_files
from sessions.protocols.answering import Answer, read_answer
from sessions.protocols.beginning import document
from sessions.protocols.checking import (
    checked_key,
    checked_schema,
    checked_text,
)

EXACT_DIGITS = 15
"""So many survive a double."""
MAX_PARTS = 1000

_UPLOAD = re.compile(r"/api/v1/files/([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})/content")
_id = pydantic.RootModel[uuid.UUID]


def check_message(message: types.Message) -> None:
    if message.role != types.Role.ROLE_USER:
        raise Invalid(_("Send a message with the role ROLE_USER."), field="message.role")
    if not 0 < len(message.parts) <= MAX_PARTS:
        raise Invalid(_("A message has 1 to %d parts.") % MAX_PARTS, field="message.parts")
    checked_key(message.message_id, "message.messageId")


def context_of(message: types.Message) -> str:
    """One that is left out follows from the message's id, so that a repeat finds its task."""
    made_up = str(uuid.uuid5(uuid.NAMESPACE_OID, message.message_id))
    return checked_key(message.context_id or made_up, "message.contextId")


def new_message(request: types.SendMessageRequest, origin: str) -> NewMessage:
    texts, files = [], []
    for index, part in enumerate(request.message.parts):
        path, kind = f"message.parts.{index}", part.WhichOneof("content")
        if kind == "text":
            texts.append(part.text)
        elif kind == "data":
            texts.append(exact_json.dumps(_read_data(part.data, path)))
        else:
            files.append(_attachment(part, path, origin))
    if len(files) > MAX_FILES_PER_MESSAGE:
        raise too_many_files("message.parts")
    text = checked_text("\n".join(texts), "message.parts", may_be_empty=bool(files))
    schema = None
    if "outputSchema" in request.metadata:
        path = "metadata.outputSchema"
        given = _read_data(request.metadata.fields["outputSchema"], path)
        schema = checked_schema(given, path)
    context, message_id = context_of(request.message), request.message.message_id
    return NewMessage(text, context, message_id, files=tuple(files), output_schema=schema)


def answers_in(message: types.Message) -> list[tuple[uuid.UUID, Answer]]:
    """One for each data part. Each names its approval, or a repeat could approve a later call."""
    answers = []
    for index, part in enumerate(message.parts):
        if part.HasField("data"):
            path = f"message.parts.{index}.data"
            if not isinstance(payload := _read_data(part.data, path), dict):
                raise Invalid(_("Send a JSON object."), field=path)
            call_id = validate(_id, payload.pop("id", None), within=f"{path}.id").root
            answers.append((call_id, read_answer(payload, path)))
    return answers


def _attachment(part: types.Part, path: str, origin: str) -> Attachment:
    if part.HasField("raw"):
        return document(part.filename, part.media_type, part.raw)
    if upload := _UPLOAD.fullmatch(part.url.removeprefix(origin)):
        return uuid.UUID(upload[1])
    problem = _("Send text, data, a file's bytes or an upload's address. No address is fetched.")
    raise Invalid(problem, field=path)


def _read_data(data: Any, path: str) -> Any:
    def exact(value: Any) -> Any:
        if isinstance(value, dict):  # Sorted, as protobuf keeps no order and a repeat must match.
            return {key: exact(value[key]) for key in sorted(value)}
        if isinstance(value, list):
            return [exact(item) for item in value]
        if not isinstance(value, float):
            return value
        number = Decimal(repr(value)).normalize()
        if max(len(number.as_tuple().digits), number.adjusted() + 1) > EXACT_DIGITS:
            raise ValueError
        return int(value) if value.is_integer() else exact_json.Number(number)

    try:
        return exact(MessageToDict(data))
    except ValueError:
        problem = _("A number of more than %d digits is not exact here. Send it as a string.")
        raise Invalid(problem % EXACT_DIGITS, field=path) from None
