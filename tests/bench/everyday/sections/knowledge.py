"""Documents from their upload to a search, and workbooks from their upload to a query."""

from agents.models import Passage
from tests.bench.everyday import inputs
from tests.bench.extremes.tables import carrier_bill
from tests.files.steps import upload
from tests.reading.samples import pdf
from tests.support.environment import eventually
from tests.support.knowledge import add_base


def measure(site):
    _documents(site)
    _workbook(site)


def _documents(site):
    client, pages = site.api("owner"), site.size(30)
    base, address = add_base("contracts"), "/knowledge-bases/contracts"
    files = {
        "Word": ("a.docx", inputs.word_document(pages)),
        "PDF": ("b.pdf", pdf(*(inputs.sentences(40) for _ in range(pages)))),
    }
    for kind, (name, content) in files.items():
        with site.clock.once(f"Index a {kind} file of {pages.both} pages, from its upload"):
            client.post(f"{address}/revisions?name={name}", content=content).raise_for_status()
            revisions = base.documents.get(name=name).revisions
            eventually(revisions.filter(is_indexed=True).exists, 600)

    passages = iter(Passage.objects.filter(edition__base=base).order_by("?")[:20])

    def search():
        text = next(passages).text
        query = {"query": " ".join(text.split()[-12:])}
        found = client.post(f"{address}/search", json=query).json()["results"]
        assert text in [hit["text"] for hit in found]

    site.clock.repeat("Search those by keywords", search, 15)


def _workbook(site):
    site.publish_agent("analyst")
    client, rows = site.api("analyst"), site.size(5000)
    content, total = carrier_bill(rows)
    with site.clock.once(f"Upload a workbook of {rows.both} rows"):
        files = [upload(client, "bill.xlsx", content)]

    def query():
        site.model.will_call(("query_tables", {"sql": "SELECT sum(amount) FROM bill"}))
        attached = {"files": [files.pop()]} if files else {}
        assert f"{total:.2f}" in client.ask("Sum it", "analyst", session="s", **attached)["output"]

    site.clock.repeat("A turn that queries it", query, 3)
