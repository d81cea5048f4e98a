"""The demo's payment run, from the sample list to the ledger's books."""

import re
import sqlite3
import uuid
from collections import Counter
from contextlib import closing
from decimal import Decimal

import httpx
import pytest

from agents.examples.month_end import FILE_NAME, invoices
from tests.agents.test_demo import MONTH_END, Demo, visiting
from tests.support.environment import eventually


def sample_list(demo):
    with httpx.Client(trust_env=False) as browser:
        browser.get(re.search(r"requester .*(http\S+)", demo.output)[1])
        return browser.get(f"{demo.url}/chat/files/samples/payments").raise_for_status().content


def paid_by_currency(demo):
    totals = Counter()
    with closing(sqlite3.connect(demo.home / "demo" / "ledger.sqlite3")) as ledger:
        for currency, amount in ledger.execute("SELECT currency, amount FROM invoice_payment"):
            totals[currency] += Decimal(amount)
    return totals


@pytest.mark.long
@pytest.mark.timeout(400)
def test_the_month_end_list_is_paid_once_and_to_the_cent(tmp_path):
    owed = Counter()
    for invoice in invoices():
        owed[invoice.vendor.currency] += 0 if invoice.was_paid_earlier else invoice.amount
    demo = Demo(tmp_path)
    with visiting(demo, "requester", "approver1", "approver2") as (requester, first, second):
        file = requester.post("/files", files={"file": (FILE_NAME, sample_list(demo))}).json()
        run = requester.ask(MONTH_END, files=[file["id"]])
        [(batch,)] = demo.rows(
            "SELECT DISTINCT batch_id FROM agent_sessions_toolcall WHERE batch_id NOTNULL"
        )
        [(twin,)] = demo.rows("SELECT id FROM agent_sessions_toolcall WHERE row_number = 302")
        decision = f"/batches/{uuid.UUID(batch)}/decision"

        left_out = {"decision": "reject", "reason": "Listed twice", "calls": [twin]}
        assert first.post(decision, json=left_out).json()["refused"] == []
        assert first.post(decision, json={"decision": "approve"}).json()["refused"] == []
        assert (requester.run(run)["status"], paid_by_currency(demo)) == ("waiting", {})
        second.post(decision, json={"decision": "approve"}).raise_for_status()

        eventually(lambda: requester.run(run)["status"] == "completed", timeout=300)
        output = requester.run(run)["output"]
        assert f"296 (amount {owed['EUR']:,} EUR" in output
        assert "Rows 19, 90, 156, 233" in output
        assert paid_by_currency(demo) == owed

        again = requester.ask(MONTH_END, files=[file["id"]])
        assert (again["status"], again["approvals"]) == ("completed", [])
        assert "The ledger shows this invoice as paid" in again["output"]
        assert paid_by_currency(demo) == owed
