import base64
import io
from datetime import timedelta

import pytest
from django.utils import timezone
from PIL import Image

from config.core.errors import TooLarge
from sessions.files.read_tool import PART_LENGTH
from sessions.files.reading import plain_name, read_upload
from sessions.files.uploads import MAX_UNSENT
from sessions.models import Run, UserFile
from sessions.tasks import sweep_files
from tests.files.steps import BILL, last_question, offered, picture, upload, workbook

pytestmark = pytest.mark.usefixtures("agent")


def test_the_model_is_told_the_tables_of_a_file(requester, model):
    requester.ask("Hello", session="s")
    assert not offered(model) & {"query_tables", "read_file"}

    requester.ask("", session="s", files=[upload(requester, "March bill.csv", BILL)])

    told = last_question(model)
    assert '"March bill.csv"' in told
    assert "Table march_bill, 3 rows" in told
    assert "account VARCHAR" in told
    assert "amount DECIMAL" in told
    assert '["00420","A","10.10","2"]' in told
    assert {"query_tables", "read_file"} <= offered(model)


def test_only_its_owner_reaches_a_file(api, requester):
    file, other = upload(requester, "bill.csv", BILL), api("other", "auditors")

    assert requester.get(f"/files/{file}/content").content == BILL
    assert other.get(f"/files/{file}").status_code == 404
    assert other.get(f"/files/{file}/content").status_code == 404
    assert other.delete(f"/files/{file}").status_code == 404
    assert other.get("/files").json()["results"] == []
    refused = other.post("/agents/payments/runs", json={"message": "Hi", "files": [file]})
    assert (refused.status_code, refused.json()["field"]) == (404, "files.0")
    assert not Run.objects.exists()


def test_a_page_is_downloaded_and_not_shown(requester):
    file = upload(requester, "账单.html", b"<p>Due</p><script>alert(1)</script>")

    headers = requester.get(f"/files/{file}/content", headers={"Accept": "text/html"}).headers

    assert headers["Content-Type"] == "application/octet-stream"
    assert headers["Content-Disposition"] == "attachment; filename*=utf-8''%E8%B4%A6%E5%8D%95.html"
    assert headers["X-Content-Type-Options"] == "nosniff"
    assert "sandbox" in headers["Content-Security-Policy"]


def test_a_name_loses_its_folder_and_what_is_invisible():
    assert plain_name("C:\\bills\\a\u202efdp\r\n.txt") == "afdp .txt"
    long = plain_name("x" * 300 + ".csv")
    assert len(long) == 200
    assert long.endswith(".csv")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", b"", "empty"),
        ("a.png", picture()[:60], "damaged"),
        ("a.pdf", b"%PDF-1.4 x", "damaged"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_the_cause(requester, name, content, cause):
    refused = requester.post("/files", files={"file": (name, content)})

    assert refused.status_code == 400
    assert cause in refused.json()["detail"]
    assert not UserFile.objects.exists()


def test_limits_on_size_and_count(requester, settings):
    file = upload(requester, "a.txt", b"Some words.")
    too_many = requester.post("/agents/payments/runs", json={"message": "Hi", "files": [file] * 11})
    assert (too_many.status_code, too_many.json()["field"]) == (400, "files")
    assert requester.post("/files", json={}).status_code == 415
    large = requester.post("/files", files={"file": ("a.txt", b"a" * (52 * 2**20))})
    assert (large.status_code, large.json()["detail"]) == (413, "A file may have 50 MB.")

    row = UserFile.objects.values("owner_id", "content_id", "size").get()
    UserFile.objects.bulk_create(UserFile(**row) for _ in range(MAX_UNSENT - 1))
    assert requester.post("/files", files={"file": ("b.txt", b"More.")}).status_code == 409

    settings.MAX_UPLOAD_BYTES = 2**20
    with pytest.raises(TooLarge, match="1 MB"):
        read_upload("a.txt", b"a" * (2**20 + 1))


def test_only_files_that_were_never_sent_are_removed(requester):
    sent, forgotten, unwanted = (upload(requester, "a.txt", b"Some words.") for _ in range(3))
    requester.ask("Read it", files=[sent])
    assert requester.delete(f"/files/{unwanted}").status_code == 204
    assert requester.delete(f"/files/{sent}").status_code == 409
    UserFile.objects.update(created_at=timezone.now() - timedelta(hours=25))
    fresh = upload(requester, "b.txt", b"Other words.")

    sweep_files()

    assert {file["id"] for file in requester.get("/files").json()["results"]} == {sent, fresh}
    assert requester.get(f"/files/{forgotten}").status_code == 404


def test_a_repeated_request_must_name_the_same_files(requester):
    first, second = (upload(requester, "a.txt", b"Some words.") for _ in range(2))

    def send(file):
        body = {"message": "Read it", "files": [file]}
        return requester.post("/agents/payments/runs", json=body, headers={"Idempotency-Key": "k"})

    assert send(first).json()["id"] == send(first).json()["id"]
    assert send(second).status_code == 409


def test_a_long_document_is_read_in_parts_that_leave_nothing_out(requester, model):
    text = "\n".join(f"Clause {number} sets a fee of {number}.50 euros" for number in range(1200))
    file = upload(requester, "terms.txt", text.encode())
    model.will_call(*(("read_file", {"file": "terms.txt", "part": n}) for n in (1, 2, 3, 4)))

    requester.ask("Read it", files=[file])

    *parts, beyond = model.last_results
    assert len(text) > 2 * PART_LENGTH
    assert "".join(part.rpartition("\n[Part")[0] for part in parts).strip() == text
    assert 'Part 1 of 3. For more, call read_file with {"file":"terms.txt","part":2}' in parts[0]
    assert "The file ends here" in parts[2]
    assert "The last part of this file is 3" in beyond


def test_a_file_is_read_only_in_its_conversation(requester, model):
    sheet = workbook(Rates=[["zone", "fee"], ["A", 3.9]])
    requester.ask("Keep it", files=[upload(requester, "secret.txt", b"Some words.")])
    model.will_call(("read_file", {"file": "secret.txt"}), ("read_file", {"file": "rates.xlsx"}))

    requester.ask("Read them", files=[upload(requester, "rates.xlsx", sheet)])

    assert "no such file" in model.last_results[0]
    assert "A | 3.9" in model.last_results[1]


def test_a_large_photo_is_kept_whole_and_sent_smaller(requester, model):
    photo = picture((3000, 2000), "JPEG", quality=95)
    file = upload(requester, "receipt.jpg", photo)

    requester.ask("What is this?", files=[file])

    image, words = last_question(model)
    sent = base64.b64decode(image["image_url"]["url"].removeprefix("data:image/jpeg;base64,"))
    assert Image.open(io.BytesIO(sent)).size == (2048, 1365)
    assert '"receipt.jpg"' in words["text"]
    assert requester.get(f"/files/{file}/content").content == photo


def document(name, content):
    source = {"type": "data", "mimeType": "text/csv", "value": base64.b64encode(content).decode()}
    return {"type": "document", "source": source, "metadata": {"filename": name}}


def test_agui_takes_documents_and_uploads(requester, model):
    uploaded = {"type": "file", "value": upload(requester, "bill.csv", BILL)}
    parts = [document("bill.csv", BILL), {"type": "document", "source": uploaded}]

    for _attempt in range(2):
        assert requester.agui(parts, message_id="m1").status_code == 200

    assert len(model.requests) == 1
    assert UserFile.objects.count() == 2
    assert "Table bill, 3 rows" in last_question(model)
    assert '"bill.csv (2)"' in last_question(model)
    assert "Table bill_2" in last_question(model)
    refused = requester.agui([document("blank.csv", b"")])
    assert refused.json()["detail"] == "messages: blank.csv: This file is empty."
