"""Cases in spreadsheets, JSON Lines and bundles."""

import io
from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from agents.bundles.exporting import export_bundle
from agents.bundles.folders import write_folder
from agents.bundles.importing import import_bundle
from agents.bundles.reading import read_bundle
from config.core.errors import Problems, Refusal
from config.core.workbooks import write_workbook
from evolution.datasets.from_runs import make_case_of_run
from evolution.datasets.importing import export_cases, import_cases, read_cases
from evolution.models import EvalCase
from tests.evolution.test_datasets import ran
from tests.support.builders import TRUSTED


def upload(agent, name, text, tier="extended"):
    file = SimpleUploadedFile(name, text if isinstance(text, bytes) else text.encode())
    return import_cases(agent, [file], tier=tier, actor=TRUSTED)


def test_a_spreadsheets_cells_stay_as_written():
    book = io.BytesIO()
    headings = [(name, 10) for name in ("Input", "Contains", "Contains 2", "Number")]
    write_workbook(book, "Cases", headings, [["=1+1", "00420", "1.50", Decimal("1250.5")]])
    text = "Our cases\r\n\r\nInput;contains;contains;Number\r\n=1+1;00420;1.50;1.250,5\r\n"

    [from_xlsx], [from_csv] = (
        read_cases("a.xlsx", book.getvalue()),
        read_cases("a.csv", text.encode("utf-16")),
    )

    assert from_xlsx.line == from_csv.line
    assert from_csv.line.model_dump(exclude_defaults=True) == {
        "input": "=1+1",
        "checks": ({"contains": "00420"}, {"contains": "1.50"}, {"number": {"value": 1250.5}}),
    }


@pytest.mark.parametrize(
    ("name", "text", "places"),
    [
        (
            "a.csv",
            'input,number,tier\nGood,1,\n,2,\nB,"1,250",\nC,,top\nD,,,spilt\n',
            [
                "row 3, column input",
                "row 4, column number",
                "row 5, column tier",
                "row 6, column D",
            ],
        ),
        ("a.csv", "input,number\nTotal?,1\nTotal,1\n```\n", ["row 3, column input", "row 4"]),
        ("a.csv", "input,contians\nA,b\n", ["Row 1, column B"]),
        (
            "a.jsonl",
            '{"input": "Good"}\n\n{"input"\n{"input": "A", "checks": [{"has": "b"}]}\n'
            '{"input": "A", "files": [{"id": "1"}]}\n'
            '{"input": "A", "checks": [{"number": {"value": "1e999999999"}}]}',
            ["line 3", "line 4, checks.0.has", "line 5, files", "line 6, checks.0.number.value"],
        ),
        ("a.jsonl", '{"input": "A"}\n{"input": "a", "tier": "hidden"}', ["line 2, input"]),
        ("a.jsonl", '{"input": "A"}\n' * 5001, ["at most 5000"]),
    ],
    ids=["rows", "footers", "heading", "lines", "both tiers", "too many"],
)
def test_a_bad_file_names_each_place_and_adds_nothing(agent, name, text, places):
    with pytest.raises(Refusal) as refusal:
        upload(agent, name, text)

    problems = refusal.value.message.split("\n")
    assert all(place in problem for place, problem in zip(places, problems, strict=True))
    assert not EvalCase.objects.exists()


def test_an_export_imports_as_the_same_cases(agent):
    line = '{"input": "A\u2028b", "skill": "close", "checks": [{"number": {"value": 0.10}}]}\n'
    assert upload(agent, "a.jsonl", line * 2, "core").added == 1

    exported = export_cases(agent, actor=TRUSTED)

    assert b'"value":0.10' in exported
    assert upload(agent, "b.jsonl", exported).already_there == 1


def test_a_bundle_replaces_only_its_own_cases_and_exports_nothing_private(agent, tmp_path):
    upload(agent, "a.jsonl", '{"input": "Mine"}\n{"input": "Sealed", "tier": "hidden"}')
    make_case_of_run(agent, ran(agent, "Private").pk, actor=TRUSTED)
    files = export_bundle(agent, actor=TRUSTED)
    assert {name: data for name, data in files.items() if "evals" in name} == {
        "evals/extended.jsonl": b'{"input":"Mine"}\n'
    }

    def imported(core):
        bundle = read_bundle(files | {"evals/core.jsonl": core, "evals/extended.jsonl": b""})
        preview = import_bundle(bundle, actor=TRUSTED, dry_run=True)
        return import_bundle(bundle, actor=TRUSTED, previewed=preview.digest)

    assert "line 2" in imported(b'{"input": "Old"}\n{"input": "Sealed"}').notices[0]
    imported(new := b'{"input": "New", "checks": [{"approval_requested": "ledger.pay"}]}')
    assert imported(new).changes == []
    assert {case.content.input: case.tier for case in EvalCase.objects.all()} == {
        "Mine": "extended",
        "Sealed": "hidden",
        "Private": "extended",
        "New": "core",
    }
    with pytest.raises(Problems, match=r"evals/core\.jsonl, line 1, input"):
        imported(b"{}")

    write_folder(files, tmp_path, slug="payments")
    (tmp_path / "evals/notes.md").write_text("Not the bundle's")
    assert write_folder(files, tmp_path, slug="payments") == []


@pytest.mark.parametrize("data", [b"junk", b"PK\x03\x04cut short"])
def test_a_corrupt_workbook_is_called_damaged(data):
    with pytest.raises(Refusal, match="damaged"):
        read_cases("a.xlsx", data)
