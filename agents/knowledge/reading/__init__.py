"""A user's file as text. The readers themselves are imported only where a file is read."""

from agents.knowledge.reading.document import Document, Section, Unreadable

__all__ = ["Document", "Section", "Unreadable", "read_document"]


def read_document(data: bytes, name: str) -> Document:
    """Blocks, and raises Unreadable. Content decides the format; the name only settles a doubt.

    A row of a table is one line, with " | " between its cells. The text holds no NUL.
    """
    raise NotImplementedError
