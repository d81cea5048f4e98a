import csv
import hashlib
import io

import openpyxl
import pytest
from asgiref.sync import async_to_sync
from openpyxl.utils.escape import unescape

from config.core import exact_json, workbooks
from config.core.models import AuditEntry
from sessions.register import rows
from tests.console.test_register import REGISTER, auditor, run  # noqa: F401
from tests.support.writes import add_write, sign

FORMULAS = ["=1+1", "+1", "-A1", "@SUM(A1)", "\tx", "\rx", "  =1", "\u3000\uff1d1", "\uff0b1"]
FORMULAS += ["\uff0d1", "\uff20A", "\u200b=1", "\n=1"]
NUMBERS = ["00420", "6200001234567890123", "1234567890123456.78", "1e5", "3/4", "'quoted"]


@pytest.fixture
def add(run):  # noqa: F811
    return lambda **fields: add_write(run, **fields)


@pytest.fixture
def export(auditor):  # noqa: F811
    def exported(extension, **search):
        response = auditor.post(f"{REGISTER}export/", {"format": extension}, query_params=search)
        assert response.is_async  # Django would hold any other kind in memory.

        async def read():
            return b"".join([chunk async for chunk in response])

        return async_to_sync(read)()

    return exported


def csv_lines(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"), newline="")))


def xlsx_lines(data):
    lines = []
    for sheet in openpyxl.load_workbook(io.BytesIO(data)):
        assert {cell.data_type for line in sheet for cell in line} <= {"s", "n"}
        names, *values = sheet.values
        for line in values:
            cells = (unescape(cell) if isinstance(cell, str) else cell or "" for cell in line)
            lines.append(dict(zip(names, cells, strict=True)))
    return lines


def test_formulas_and_numbers_stay_text(add, export):
    texts = [*FORMULAS, *NUMBERS]
    for text in texts:
        add(result=text)

    assert {line["result"] for line in xlsx_lines(export("xlsx"))} == set(texts)
    assert {line["result"] for line in csv_lines(export("csv"))} == {f"'{text}" for text in texts}


def test_a_number_that_a_spreadsheet_keeps_gets_no_apostrophe(add, export):
    for text in ("4711", "2026.10", "123456789012"):
        add(result=text)

    results = {line["result"] for line in csv_lines(export("csv"))}
    assert results == {"4711", "'2026.10", "'123456789012"}


def test_every_format_holds_the_same_write_with_exact_digits(add, export):
    arguments = (
        '{"account":6200001234567890123,"amount":1234567890123456.780,"payee":"北方\\u0000"}'
    )
    call = add(arguments=exact_json.loads(arguments), result='a,"b"\n已付', mode="before")
    sign(call, "approver1", "treasury", "财务", reason="Seen\napprover2")

    data = export("csv")
    [in_csv], [in_xlsx] = csv_lines(data), xlsx_lines(export("xlsx"))
    assert data.startswith(b"\xef\xbb\xbf")
    assert in_csv == {name: str(value) for name, value in in_xlsx.items()}
    assert (in_csv["arguments"], in_csv["result"]) == (arguments, call.result)
    assert (in_csv["idempotency_key"], in_csv["run"]) == (str(call.pk), str(call.run_id))
    [signature] = in_csv["signers"].splitlines()
    assert signature.startswith("approver1 (treasury, 财务): approve at 20")
    assert f'"arguments":{arguments},' in export("jsonl").decode()


def test_control_characters_break_no_file(add, export):
    text = "a\x01\x1a\x1b\x85\u2028\uffff\r\nb"
    add(result=text)

    assert xlsx_lines(export("xlsx"))[0]["result"] == text
    assert csv_lines(export("csv"))[0]["result"] == "a␁␚␛\x85\u2028\uffff\r\nb"
    [line] = export("jsonl").decode().splitlines()
    assert exact_json.loads(line)["result"] == text


@pytest.mark.parametrize("text", ["x" * 32_000 + "=1" + "y" * 40_000, "𠮷" * 20_000], ids=len)
def test_text_too_long_for_a_cell_goes_on_in_parts(add, export, text):
    call = add(result=text)

    for lines in (xlsx_lines(export("xlsx")), csv_lines(export("csv"))):
        assert "".join(line["result"].removeprefix("'") for line in lines) == text
        assert all(len(line["result"].encode("utf-16-le")) <= 2 * 32_767 for line in lines)
        assert [int(line["part"]) for line in lines] == list(range(1, len(lines) + 1))
        assert {line["idempotency_key"] for line in lines} == {str(call.pk)}


def test_no_row_is_lost_between_fetches_or_sheets(add, export, monkeypatch):
    monkeypatch.setattr(workbooks, "ROWS_PER_SHEET", 3)
    monkeypatch.setattr(rows, "ROWS_PER_FETCH", 2)
    for number in range(7):
        sign(add(result=f"r{number}"), f"a{number}")

    data = export("xlsx")

    assert len(openpyxl.load_workbook(io.BytesIO(data)).sheetnames) == 3
    found = [(line["result"], line["signers"][:2]) for line in xlsx_lines(data)]
    assert found == [(f"r{number}", f"a{number}") for number in reversed(range(7))]


def test_an_export_is_of_the_search_and_goes_on_record(add, export):
    add(result="INV-1")
    add(result="INV-2")

    data = export("csv", q="INV-2", since="2020-01-01")

    assert [line["result"] for line in csv_lines(data)] == ["INV-2"]
    entry = AuditEntry.objects.get(action="register.exported")
    assert (entry.actor, entry.payload["writes"]) == ("auditor", 1)
    assert entry.payload["search"] == {"q": "INV-2", "since": "2020-01-01"}
    assert entry.payload["sha256"] == hashlib.sha256(data).hexdigest()
    assert xlsx_lines(export("xlsx", q="nothing")) == []
