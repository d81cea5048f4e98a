"""A user's file as text. The readers themselves are imported only where a file is read."""

from agents.knowledge.reading.document import Document, Section, Unreadable
from agents.knowledge.reading.formats import Format, identify, read_isolated
from config.core.stored_text import in_english

__all__ = ["Document", "Section", "Unreadable", "read_document"]


def read_document(data: bytes, name: str) -> Document:
    """Blocks, and raises Unreadable. Content decides the format; the name only settles a doubt.

    A row of a table is one line, with " | " between its cells. The text holds no NUL.
    """
    file = identify(data, name)
    if file.format in (Format.TEXT, Format.MARKDOWN):
        return Document([Section("", file.text.strip("\n"))])
    with in_english():
        return read_isolated("agents.knowledge.reading.readers.read_text", file)
