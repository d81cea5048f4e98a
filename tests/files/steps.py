import io

import openpyxl
import xlsxwriter
from PIL import Image

BILL = b"account,zone,amount\n00420,A,10.10\n00421,B,20.20\n6200001234567890123,A,0.03\n"
ZONES = b"zone,region\nA,North\nB,South\n"


def upload(client, name, content):
    response = client.post("/files", files={"file": (name, content)})
    assert response.status_code == 201, response.text
    return response.json()["id"]


def picture(size=(8, 8), kind="PNG", **options):
    Image.effect_noise(size, 90).convert("RGB").save(saved := io.BytesIO(), kind, **options)
    return saved.getvalue()


def workbook(**sheets):
    with xlsxwriter.Workbook(saved := io.BytesIO()) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return saved.getvalue()


def cells_of(content):
    return list(openpyxl.load_workbook(io.BytesIO(content)).active.rows)


def last_question(model):
    return [m["content"] for m in model.requests[-1]["messages"] if m["role"] == "user"][-1]


def offered(model):
    return {tool["function"]["name"] for tool in model.requests[-1].get("tools", ())}


def query(client, model, sql, **fields):
    """The call, after the model has asked for this query."""
    model.will_call(("query_tables", {"sql": sql}))
    return client.ask("Work it out", **fields)["calls"][0]
