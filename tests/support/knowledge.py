"""Knowledge bases for tests, and an embedding model over HTTP."""

from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from agents.knowledge.documents import upload_document
from agents.knowledge.indexing import finish_indexing
from agents.knowledge.search import search
from agents.models import KnowledgeBase, Revision
from tests.support.builders import TRUSTED
from tests.support.threaded_server import ThreadedServer

TOPICS = [("lorry", "truck"), ("holiday", "vacation"), ("limit", "ceiling")]


class FakeEmbedder(ThreadedServer):
    """Texts are alike if they name the same topic, in either of its words."""

    def __init__(self):
        super().__init__()
        self.api_base = f"{self.base_url}/v1"
        self.texts = []
        self.fails_after = None

    def application(self):
        return Starlette(routes=[Route("/v1/embeddings", self._embed, methods=["POST"])])

    async def _embed(self, request):
        if self.fails_after is not None and len(self.texts) >= self.fails_after:
            message = f"over quota for {request.headers['authorization']}"
            return JSONResponse({"error": {"message": message}}, 500)
        texts = (await request.json())["input"]
        self.texts += texts
        vectors = [[float(any(w in text for w in topic)) for topic in TOPICS] for text in texts]
        data = [{"object": "embedding", "index": i, "embedding": v} for i, v in enumerate(vectors)]
        usage = {"prompt_tokens": 1, "total_tokens": 1}
        return JSONResponse({"object": "list", "model": "fake", "data": data, "usage": usage})


def add_base(name="policies", **fields):
    return KnowledgeBase.objects.create(name=name, **{"open_to_everyone": True, **fields})


def add_document(base, name, text, **options):
    revision = upload_document(base, name, text.encode(), actor=TRUSTED, **options)
    index_all()
    revision.refresh_from_db()
    return revision


def index_all():
    finish_indexing(Revision.objects.all())


def found(base, query, caller=TRUSTED):
    return [hit.text for hit in search({base.name: 5}, query, caller).hits]
