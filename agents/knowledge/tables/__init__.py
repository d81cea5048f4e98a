"""A user's spreadsheet as tables with exact figures."""

from agents.knowledge.reading.formats import Format, identify, read_isolated
from agents.knowledge.tables.names import sql_name
from agents.knowledge.tables.prepared import ROW_COLUMN, Column, PreparedTable
from config.core.stored_text import in_english

__all__ = ["ROW_COLUMN", "Column", "PreparedTable", "prepare_tables", "sql_name"]


def prepare_tables(data: bytes, name: str) -> list[PreparedTable]:
    """Blocks, and raises Unreadable. A file that is no spreadsheet has no tables."""
    file = identify(data, name)
    if file.format in (Format.PDF, Format.HTML, Format.MARKDOWN):
        return []
    with in_english():
        return read_isolated("agents.knowledge.tables.building.build_tables", file, name)
