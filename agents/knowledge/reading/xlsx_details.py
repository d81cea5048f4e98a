"""What calamine does not report: formulas with no result, zero-padded codes and hidden rows."""

import io
import posixpath
import re
from collections.abc import Iterator
from zipfile import ZipFile

from django.utils.translation import gettext as _
from lxml import etree

from agents.knowledge.reading.sheets import Fault, Number, Sheet, check_size

WORKBOOK_PART = "xl/workbook.xml"

# Parsing every cell again would double the time, so these first show whether there is a need.
_NO_RESULT = re.compile(rb"(?:f>|/>)\s*(?:<(?:\w+:)?v\s*(?:/>|></(?:\w+:)?v>)\s*)?</(?:\w+:)?c>")
_ZERO_RESULT = re.compile(rb"</f><v>0</v>")
_HIDDEN_ROW = re.compile(rb'<row [^>]*hidden="(?:1|true)"')
_FAR_CELL = re.compile(rb' r="([A-Z]{3})(\d+)"[^>]*[^/]>')
_ADDRESS = re.compile(r"([A-Z]+)(\d+)")


class Details:
    def __init__(self, package: ZipFile) -> None:
        self.package = package
        workbook = self._xml(WORKBOOK_PART)
        targets = {
            link.get("Id"): posixpath.normpath(posixpath.join("/xl", link.get("Target")))[1:]
            for link in self._xml("xl/_rels/workbook.xml.rels").iter("{*}Relationship")
        }
        self.parts = {
            sheet.get("name"): targets.get(value, "")
            for sheet in workbook.iter("{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id")
        }
        self.asks_to_calculate = any(
            each.get("fullCalcOnLoad") in ("1", "true") for each in workbook.iter("{*}calcPr")
        )
        self.padded_styles = self._padded_styles()

    def check_extent(self, name: str) -> None:
        """Calamine sets aside memory for every cell up to the farthest one."""
        for letters, row in _FAR_CELL.findall(self.package.read(self.parts[name])):
            columns = _column_index(letters.decode()) + 1
            check_size(columns * int(row), columns)

    def add_to(self, sheet: Sheet, name: str) -> None:
        xml = self.package.read(self.parts[name])
        sheet.has_hidden_rows = b'hidden="' in xml and bool(_HIDDEN_ROW.search(xml))
        has_formulas = b"</f>" in xml or b":f>" in xml
        may_lack_results = has_formulas and (
            _NO_RESULT.search(xml) or (self.asks_to_calculate and _ZERO_RESULT.search(xml))
        )
        if not (may_lack_results or self.padded_styles):
            return
        missing, zeros, has_results = [], [], False
        for row, column, cell in _cells(xml):
            if width := self.padded_styles.get(cell.get("s")):
                _pad(sheet, row, column, width)
            if cell.find("{*}f") is not None:
                result = cell.findtext("{*}v")
                if result == "0":
                    zeros.append((row, column))
                elif result or (result == "" and cell.get("t") == "str"):
                    has_results = True
                else:
                    missing.append((row, column))
        # Some programs that write workbooks put 0 for every result and leave the rest to Excel.
        if self.asks_to_calculate and not has_results:
            missing += zeros
        fault = Fault(_("#FORMULA WITH NO SAVED RESULT"))
        for row, column in missing:
            check_size((row + 1) * (column + 1), column + 1)
            sheet.rows.extend([] for _row in range(len(sheet.rows), row + 1))
            sheet.rows[row].extend([""] * (column + 1 - len(sheet.rows[row])))
            sheet.rows[row][column] = fault

    def _padded_styles(self) -> dict[str, int]:
        """A format such as 00000 shows the number 420 as the code 00420."""
        if "xl/styles.xml" not in self.package.namelist():
            return {}
        styles = self._xml("xl/styles.xml")
        widths = {
            each.get("numFmtId"): len(each.get("formatCode"))
            for each in styles.iter("{*}numFmt")
            if re.fullmatch("0{2,40}", each.get("formatCode", ""))
        }
        return {
            str(index): widths[style.get("numFmtId")]
            for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
            if style.get("numFmtId") in widths
        }

    def _xml(self, part: str) -> etree._Element:
        return etree.fromstring(self.package.read(part), etree.XMLParser(resolve_entities=False))


def _cells(xml: bytes) -> Iterator[tuple[int, int, etree._Element]]:
    """Addresses are optional: without one, a row or cell follows the one before."""
    row = -1
    for _event, element in etree.iterparse(io.BytesIO(xml), tag="{*}row", resolve_entities=False):
        row, column = int(element.get("r", row + 2)) - 1, -1
        for cell in element.iterchildren("{*}c"):
            address = _ADDRESS.fullmatch(cell.get("r", ""))
            column = _column_index(address[1]) if address else column + 1
            yield row, column, cell
        element.clear()


def _column_index(letters: str) -> int:
    number = 0
    for letter in letters:
        number = number * 26 + ord(letter) - ord("A") + 1
    return number - 1


def _pad(sheet: Sheet, row: int, column: int, width: int) -> None:
    cells = sheet.rows[row] if row < len(sheet.rows) else []
    if column < len(cells) and isinstance(cells[column], Number) and cells[column].isdigit():
        cells[column] = cells[column].zfill(width)
