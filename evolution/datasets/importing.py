"""Cases from a CSV, XLSX or JSON Lines file, all or none; and back into JSON Lines."""

import re
from collections.abc import Iterator, Sequence

from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext as _

from agents.knowledge.reading.formats import identify, read_isolated
from agents.knowledge.reading.sheets import Fault, Row, column_letters
from agents.knowledge.tables.cells import quoted
from agents.knowledge.tables.totals import ONLY_TOTAL
from agents.models import Agent
from config.accounts.caller import Caller
from config.core.checking import validate
from config.core.errors import Invalid, about
from evolution.access import record_reading, require_case_keeper, visible_cases
from evolution.datasets.keeping import Added, add_cases
from evolution.datasets.lines import (
    MAX_CASES_PER_FILE,
    CaseLine,
    Placed,
    check_count,
    read_lines,
    refuse_if_any,
    write_lines,
)
from evolution.datasets.sheets import IGNORED, Table
from evolution.datasets.typed_checks import Typed, as_check
from evolution.evaluation.shapes import Check
from evolution.models import EvalCase

JSON_LINES = "application/jsonl"
_DETAILS = {"number": "tolerance", "tool_called": "tool_arguments"}
_MAYBE_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}")


def import_cases(agent: Agent, given: Sequence[UploadedFile], *, tier: str, actor: Caller) -> Added:
    """From a request's form field. Call it outside a transaction: reading can take seconds."""
    require_case_keeper(agent, actor)
    if len(given) != 1:
        raise Invalid(_("Send one file, in the multipart/form-data field “file”."), field="file")
    if tier not in EvalCase.Tier.values:
        raise Invalid(_("Choose core, extended or hidden."), field="tier")
    placed = read_cases(given[0].name or "", given[0].read())
    cases = [each.line.as_case(tier, EvalCase.Origin.IMPORT) for each in placed]
    return add_cases(agent, cases, actor=actor, places=[each.where for each in placed])


def read_cases(name: str, data: bytes) -> list[Placed]:
    file = identify(data, name)
    if name.lower().endswith((".jsonl", ".ndjson", ".json")) or file.text.lstrip().startswith("{"):
        placed = read_lines(name, file.text)
    else:
        # One cannot tell a table of one column by its look.
        file = identify(data, "cases.csv") if file.text else file
        is_named_workbook = name.lower().endswith((".xlsx", ".xlsm", ".xls"))
        table = read_isolated(
            "evolution.datasets.sheets.read_table", file, MAX_CASES_PER_FILE + 1, is_named_workbook
        )
        placed = _read_rows(name, table)
    if not placed:
        raise Invalid(about(name, _("It holds no cases.")))
    return placed


def _read_rows(name: str, table: Table) -> list[Placed]:
    check_count(name, len(table.rows))
    placed, problems = [], []
    for number, row in table.rows:
        where = _("%(file)s, row %(row)d") % {"file": name, "row": number}
        try:
            placed.append(Placed(where, _line_of(list(_cells(table, row)))))
        except Invalid as fault:
            parts = {"row": where, "column": fault.field}
            problems.append(about(_("%(row)s, column %(column)s") % parts, fault.message))
    refuse_if_any(problems)
    return placed


def _cells(table: Table, row: Row) -> Iterator[tuple[str, str]]:
    for index, cell in enumerate(row):
        column = table.columns[index] if index < len(table.columns) else ""
        if not cell or column in IGNORED:
            continue
        if not column:
            message = _("It has no heading. If text has spilled into it, put that text in quotes.")
            raise Invalid(message, field=column_letters(index))
        if isinstance(cell, Fault):
            raise Invalid(_("It holds the error %s.") % cell, field=column)
        is_figure = column in ("number", "tolerance")
        if is_figure and table.delimiter == ";" and _MAYBE_GROUPED.fullmatch(cell):
            message = _("%(cell)s could be thousands. Leave out the point, or write %(cell)s0.")
            raise Invalid(message % {"cell": cell}, field=column)
        yield column, str(cell)


def _line_of(cells: list[tuple[str, str]]) -> CaseLine:
    values = dict(cells)
    if "input" not in values:
        raise Invalid(_("Write what the user asks."), field="input")
    asked = values["input"]
    is_sum = ONLY_TOTAL.fullmatch(asked.lower()) and not asked.endswith(("?", "\uff1f"))
    if is_sum or (len(cells) == 1 and not any(map(str.isalnum, asked))):
        message = _("%s looks like no request. Delete the row, or word it as one.")
        raise Invalid(message % quoted(asked), field="input")
    for kind, detail in _DETAILS.items():
        if detail in values and kind not in values:
            raise Invalid(_("It is empty, but %s is not.") % detail, field=kind)
    checks = []
    for kind, text in sorted(cells):  # The order of the columns makes no other case.
        if kind in Check.model_fields:
            try:
                checks.append(as_check(Typed(kind, text, values.get(_DETAILS.get(kind, ""), ""))))
            except Invalid as fault:
                column = _DETAILS[kind] if fault.field == "detail" else kind
                raise Invalid(fault.message, field=column) from None
    stated = {name: text for name, text in values.items() if name in CaseLine.model_fields}
    tier = stated.pop("tier", "").lower() or None
    return validate(CaseLine, {**stated, "tier": tier, "checks": checks})


def export_cases(agent: Agent, *, actor: Caller) -> bytes:
    """Never the hidden tier, even for a curator: a file gets passed on."""
    shown = visible_cases(agent, actor).exclude(tier=EvalCase.Tier.HIDDEN)
    cases = list(shown.select_related("source_run"))
    record_reading(agent, actor, [case.source_run for case in cases], "export of cases")
    return write_lines(cases, with_tier=True)
