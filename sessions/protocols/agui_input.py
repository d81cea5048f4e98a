"""AG-UI's input, and the one new message in it."""

import uuid
from typing import Any, Literal

import pydantic
from django.utils.translation import gettext as _

from agents.pages.filled import FilledForm
from config.core.checking import validate
from config.core.errors import Invalid
from sessions.engine.images import MAX_IMAGES_PER_MESSAGE, read_image
from sessions.engine.starting import Caption, Key, MessageText, NewMessage
from sessions.files.attaching import MAX_FILES_PER_MESSAGE, Attachment, too_many_files
from sessions.files.reading import NewFile, from_base64
from sessions.protocols.beginning import document
from sessions.protocols.checking import checked_schema


class ResumeEntry(pydantic.BaseModel):
    interruptId: uuid.UUID
    status: Literal["resolved", "cancelled"]
    payload: dict[str, Any] | None = None


class RunAgentInput(pydantic.BaseModel):
    """The fields of AG-UI's input that are used. The server keeps the history itself."""

    threadId: Key
    runId: Key
    messages: list[dict[str, Any]]
    resume: list[ResumeEntry] | None = pydantic.Field(None, max_length=5000)
    forwardedProps: Any = pydantic.Field(
        None,
        description="`outputSchema`: a JSON Schema. `form` or `button`: what was used of the page.",
    )


class PageInput(pydantic.BaseModel):
    form: FilledForm | None = None
    button: str | None = None


class TextPart(pydantic.BaseModel):
    type: Literal["text"]
    text: str


class DataSource(pydantic.BaseModel):
    value: str
    mimeType: str


class FileSource(pydantic.BaseModel):
    value: uuid.UUID
    """The id of an upload."""


class Metadata(pydantic.BaseModel):
    filename: str = ""


class UserMessage(pydantic.BaseModel):
    id: Key
    content: MessageText


class Captioned(pydantic.BaseModel):
    id: Key
    content: Caption


def last_user_message(request: RunAgentInput, overrides: dict[str, Any] | None) -> NewMessage:
    for index in reversed(range(len(request.messages))):
        message, path = request.messages[index], f"messages.{index}"
        if message.get("role") != "user":
            continue
        files: tuple[Attachment, ...] = ()
        if isinstance(content := message.get("content"), list):
            text, files = _read_parts(content, f"{path}.content")
            message = {**message, "content": text}
        may_be_empty = files or page_input(request)
        valid: Any = validate(Captioned if may_be_empty else UserMessage, message, within=path)
        schema = _output_schema(request.forwardedProps)
        return NewMessage(valid.content, request.threadId, valid.id, "", overrides, files, schema)
    raise Invalid(_("Send a message with the role “user”, or a resume."), field="messages")


def page_input(request: RunAgentInput) -> PageInput | None:
    props = request.forwardedProps
    if not isinstance(props, dict) or (props.get("form") is None and props.get("button") is None):
        return None
    return validate(PageInput, props, within="forwardedProps")


def _read_parts(parts: list[Any], path: str) -> tuple[str, tuple[Attachment, ...]]:
    texts, image_count = [], 0
    files: list[Attachment] = []
    for position, part in enumerate(parts):
        place = f"{path}.{position}"
        kind = part.get("type") if isinstance(part, dict) else None
        if kind in ("image", "document") and _source_type(part) == "file":
            files.append(validate(FileSource, part["source"], within=f"{place}.source").value)
        elif kind == "image":
            source = _data_source(part, place)
            files.append(read_image(source.mimeType, source.value, field=f"{place}.source"))
            image_count += 1
        elif kind == "document":
            files.append(_document(part, place))
        elif kind in (None, "text"):
            texts.append(validate(TextPart, part, within=place).text)
        else:
            message = _("A part may be “text”, “image” or “document”.")
            raise Invalid(message, field=f"{place}.type")
        if image_count > MAX_IMAGES_PER_MESSAGE:
            raise Invalid(_("A message may have %d images.") % MAX_IMAGES_PER_MESSAGE, field=path)
        if len(files) > MAX_FILES_PER_MESSAGE:
            raise too_many_files(path)
    return "\n".join(texts), tuple(files)


def _source_type(part: dict[str, Any]) -> Any:
    return part["source"].get("type") if isinstance(part.get("source"), dict) else None


def _data_source(part: dict[str, Any], place: str) -> DataSource:
    path = f"{place}.source"
    if _source_type(part) != "data":
        raise Invalid(_("Send a “data” or “file” source. No address is fetched."), field=path)
    return validate(DataSource, part["source"], within=path)


def _document(part: dict[str, Any], place: str) -> NewFile:
    source = _data_source(part, place)
    name = validate(Metadata, part.get("metadata") or {}, within=f"{place}.metadata").filename
    return document(name, source.mimeType, from_base64(source.value, field=f"{place}.source"))


def _output_schema(props: Any) -> dict[str, Any] | None:
    if not isinstance(props, dict) or props.get("outputSchema") is None:
        return None
    return checked_schema(props["outputSchema"], "forwardedProps.outputSchema")
