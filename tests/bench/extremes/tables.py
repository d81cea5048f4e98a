"""Times a workbook up to its first answer: `uv run pytest tests/bench/extremes/tables.py -s`."""

import io
import threading
import time
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal

import psutil
import pytest
import xlsxwriter

from tests.reading.samples import ask, table_of

HEADINGS = ["Tracking", "Account", "Shipped", "Service", "Zone", "Weight kg", "Fuel", "Amount"]


def carrier_bill(rows):
    file, total = io.BytesIO(), Decimal()
    with xlsxwriter.Workbook(file, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "Carrier bill")
        sheet.write_row(2, 0, HEADINGS)
        for n in range(rows):
            amount, day = Decimal(n * 7919 % 99991) / 100, date(2026, 3, 1) + timedelta(n % 31)
            row = [f"TR{n:010}", f"{n % 500:05}", day, ("Express", "Ground")[n % 2], n % 8]
            sheet.write_row(n + 3, 0, [*row, n % 3000 / 100, n % 700 / 100, amount])
            total += amount
        sheet.write_row(rows + 3, 0, ["Total", *[None] * 6, total])
    return file.getvalue(), total


def measure(data, total):
    """Gives seconds to prepare, seconds to query, and the working process's peak in MB."""
    peak, done = 0, threading.Event()

    def watch():
        nonlocal peak
        while not done.wait(0.05):
            for child in psutil.Process().children():
                with suppress(psutil.NoSuchProcess):
                    peak = max(peak, child.memory_info().rss)

    threading.Thread(target=watch, daemon=True).start()
    start = time.perf_counter()
    table = table_of(data, "bill.xlsx")
    ready = time.perf_counter()
    assert ask("SELECT sum(amount) FROM bill", table) == [(total,)]
    done.set()
    return ready - start, time.perf_counter() - ready, peak / 2**20


@pytest.mark.timeout(900)
def test_a_workbook_is_ready_to_query():
    for rows in (5000, 50_000, 500_000):
        data, total = carrier_bill(rows)
        prepare, query, peak = sorted(measure(data, total) for _ in range(3))[1]
        print(
            f"\n{rows:>7} rows, {len(data) / 2**20:4.1f} MB: ready in {prepare:.2f} s, "
            f"query {query:.2f} s, peak {peak:.0f} MB, load {psutil.getloadavg()[0]:.1f}"
        )
