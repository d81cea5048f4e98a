"""A chat completion's request, as one new message and what the client says came before it."""

import uuid
from typing import Any, Literal

import pydantic
from django.utils.translation import gettext as _

from config.core.errors import Invalid
from config.core.fields import without_nul
from sessions.engine.context import IMAGE_LEFT_OUT
from sessions.engine.images import MAX_IMAGES_PER_MESSAGE, read_image
from sessions.engine.starting import NewMessage, OutputSchema
from sessions.files.attaching import MAX_FILES_PER_MESSAGE, Attachment, too_many_files
from sessions.files.reading import NewFile, from_base64
from sessions.models import UserFile
from sessions.protocols.beginning import document
from sessions.protocols.checking import (
    checked_text,
)

MAX_MESSAGES = 1000
MAX_HISTORY_LENGTH = 400_000
FILE_LEFT_OUT = "(A file is left out here.)"

_ROLES = {"system": "system", "developer": "system", "user": "user", "assistant": "assistant"}
"""Those that are kept. Only the agent's own tools give results."""


class HistoryTooLong(Invalid):
    code = "context_length_exceeded"


class ChatImage(pydantic.BaseModel):
    url: str = pydantic.Field(description="A `data:` URL. No address is fetched.")


class ChatFile(pydantic.BaseModel):
    filename: str = ""
    file_data: str = ""
    file_id: uuid.UUID | None = pydantic.Field(None, description="The id of one of your uploads.")


class ChatPart(pydantic.BaseModel):
    type: str
    text: str = ""
    image_url: ChatImage | None = None
    file: ChatFile | None = None


class ChatMessage(pydantic.BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[ChatPart] | None = None

    @property
    def parts(self) -> list[ChatPart]:
        if isinstance(self.content, list):
            return self.content
        return [ChatPart(type="text", text=self.content or "")]


class NamedSchema(pydantic.BaseModel):
    value: OutputSchema | None = pydantic.Field(None, alias="schema")


class ResponseFormat(pydantic.BaseModel):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: NamedSchema | None = None


class StreamOptions(pydantic.BaseModel):
    include_usage: bool | None = None


class ChatCompletionRequest(pydantic.BaseModel):
    """Other parameters are ignored: the agent has its own settings and tools."""

    model: str = pydantic.Field(pattern=r"^[^\x00]+$", max_length=200, description="A slug.")
    messages: list[ChatMessage] = pydantic.Field(min_length=1, max_length=MAX_MESSAGES)
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    response_format: ResponseFormat | None = None
    n: Literal[1] | None = None
    tool_choice: Any = pydantic.Field(None, description="Only `auto` or `none`.")

    @property
    def output_schema(self) -> dict[str, Any] | None:
        wanted = self.response_format
        if wanted is None or wanted.type == "text":
            return None
        return (wanted.json_schema and wanted.json_schema.value) or {"type": "object"}


def new_message(request: ChatCompletionRequest) -> NewMessage:
    if request.tool_choice not in (None, "auto", "none"):
        raise Invalid(_("An agent calls its own tools, never a client's."), field="tool_choice")
    messages = dict(enumerate(request.messages))
    asked = _last_user_messages(messages)
    texts, files = [], []
    for index in asked:
        for position, part in enumerate(messages.pop(index).parts):
            if part.type == "text":
                texts.append(part.text)
            else:
                files.append(_attachment(part, f"messages.{index}.content.{position}"))
            if len(files) > MAX_FILES_PER_MESSAGE:
                raise too_many_files("messages")
    images = [f for f in files if isinstance(f, NewFile) and f.kind == UserFile.Kind.IMAGE]
    if len(images) > MAX_IMAGES_PER_MESSAGE:
        raise Invalid(_("A message may have %d images.") % MAX_IMAGES_PER_MESSAGE, field="messages")
    text, path = "\n\n".join(filter(None, texts)), f"messages.{asked[-1]}.content"
    return NewMessage(
        checked_text(text, path, may_be_empty=bool(files)),
        files=tuple(files),
        output_schema=request.output_schema,
        earlier=_history(list(messages.values())) or None,
    )


def _last_user_messages(messages: dict[int, ChatMessage]) -> list[int]:
    """Several in a row are one. Some clients end with instructions, or with an empty answer."""
    asked: list[int] = []
    for index, message in reversed(messages.items()):
        if message.role == "user":
            asked.insert(0, index)
        elif _ROLES.get(message.role) != "system" and (asked or message.content):
            break
    if not asked:
        raise Invalid(_("End with a message that has the role “user”."), field="messages")
    return asked


def _attachment(part: ChatPart, path: str) -> Attachment:
    if part.type == "image_url" and part.image_url:
        return read_image(*_data_url(part.image_url.url, path), field=path)
    if part.type != "file" or not part.file:
        raise Invalid(_("A part may be “text”, “image_url” or “file”."), field=path)
    if part.file.file_id:
        return part.file.file_id
    data = part.file.file_data
    media_type, data = _data_url(data, path) if data.startswith("data:") else ("", data)
    return document(part.file.filename, media_type, from_base64(data, field=path))


def _data_url(url: str, path: str) -> tuple[str, str]:
    """Its media type, and its base64."""
    head, comma, data = url.partition(";base64,")
    if not (comma and head.startswith("data:")):
        raise Invalid(_("Send its bytes in base64. No address is fetched."), field=path)
    return head.removeprefix("data:").partition(";")[0], data


def _history(messages: list[ChatMessage]) -> list[dict[str, str]]:
    left_out = {"image_url": IMAGE_LEFT_OUT, "file": FILE_LEFT_OUT}
    history = []
    for message in messages:
        text = "\n\n".join(left_out.get(part.type, part.text) for part in message.parts)
        if message.role in _ROLES and (text := without_nul(text)).strip():
            history.append({"role": _ROLES[message.role], "text": text})
    if sum(len(said["text"]) for said in history) > MAX_HISTORY_LENGTH:
        problem = _("The earlier messages may have %d characters in all.") % MAX_HISTORY_LENGTH
        raise HistoryTooLong(problem, field="messages")
    return history
