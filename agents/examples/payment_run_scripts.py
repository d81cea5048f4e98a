"""How the stand-in pays a month-end list. It names columns, and never copies a figure."""

import re

from agents.examples.ledger import LEDGER
from agents.examples.scripting import (
    FOR_EACH_ROW,
    QUERY_TABLES,
    Script,
    Step,
    as_plain_text,
    cases_in,
    paragraphs,
    recollection,
)

COLUMNS = ("supplier", "invoice", "amount", "currency")

_LIST = re.compile(r"(?m)^Table (\w+).* Columns: supplier \w+, invoice ")


def pay_month_end_list() -> Script:
    [listed] = yield Step("I'll look at the list first.", [(QUERY_TABLES, {})])
    if not (lists := _LIST.findall(listed)):
        return (
            "I see no month-end list. Choose **Attach the sample month-end list**, then ask again."
        )
    batch = {
        "tool": f"{LEDGER}__pay_invoice",
        "sql": f"SELECT source_row, {', '.join(COLUMNS)} FROM {lists[-1]} ORDER BY source_row",
        "arguments": {column: column for column in COLUMNS},
    }
    [summary] = yield Step(
        "I propose one payment for each row. Each is checked against the ledger first.",
        [(FOR_EACH_ROW, batch)],
    )
    if cases := cases_in(summary):
        again = "Each row is checked against the ledger, so I propose the list again."
        [summary] = yield Step(paragraphs(recollection(cases), again), [(FOR_EACH_ROW, batch)])
    headline, *lines = summary.splitlines()
    # The summary's last line is advice to the model, and its indented ones give reasons.
    points = (
        f"{'  ' * line.startswith(' ')}- {as_plain_text(line)}"
        for line in lines
        if not line.startswith(("The user has", "Tell the user", "Note:"))
    )
    return paragraphs(as_plain_text(headline), "\n".join(points))
