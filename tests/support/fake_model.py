"""An OpenAI-compatible model that does what a test tells it to, over HTTP.

Replies that a test has queued come first. After those, the last user message picks the reply:

    call TOOL {json}   calls the tool whose name ends so; one call per line. Then it repeats the
                       results: "The tool said: …"
    anything else      "You said: …"

A request for a conversation's title comes from a job, at no fixed moment. So it is kept apart, in
`title_requests`, and is answered with `title`: by default nothing, which leaves the first words.

Like a real provider, it answers 400 to a history that is not well formed.
"""

import asyncio
import json
import re
import threading
import uuid
from collections import deque

from starlette.applications import Starlette
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route

from agents.llm import titles
from tests.support.threaded_server import ThreadedServer

DONE = b"data: [DONE]\n\n"


def sse(value):
    return b"data: %b\n\n" % json.dumps(value, ensure_ascii=False).encode()


def chunk(finish_reason=None, **delta):
    return sse({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})


def ending(finish_reason="stop"):
    usage = {"prompt_tokens": 11, "completion_tokens": 2, "total_tokens": 13}
    return chunk(finish_reason) + sse({"choices": [], "usage": usage}) + DONE


def call_chunk(index, name, arguments, **more):
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    call = {"index": index, "id": f"call_{uuid.uuid4().hex[:12]}", "type": "function", **more}
    return chunk(tool_calls=[{**call, "function": {"name": name, "arguments": text}}])


def history_problem(messages):
    awaited, seen, last_role = [], set(), None
    for message in messages:
        role = message["role"]
        if role == "tool":
            if message["tool_call_id"] not in awaited:
                return "a result without its call"
            awaited.remove(message["tool_call_id"])
        elif awaited:
            return "a call without its result"
        elif role == "user" and last_role in ("user", "tool"):
            return "roles must alternate"
        if not message.get("content") and not message.get("tool_calls"):
            return "an empty message"
        for call in message.get("tool_calls", ()):
            if call["id"] in seen or not re.fullmatch(r"[\w-]{1,64}", call["function"]["name"]):
                return "a repeated id or a bad name"
            if not isinstance(json.loads(call["function"]["arguments"]), dict):
                return "arguments that are no object"
            seen.add(call["id"])
            awaited.append(call["id"])
        last_role = role
    return "a call without its result" if awaited else None


class FakeModel(ThreadedServer):
    def __init__(self):
        super().__init__()
        self.api_base = f"{self.base_url}/v1"
        self.requests = []
        self.bodies = []
        self.headers = []
        self.title, self.title_requests = "", []
        self._replies = deque()

    def application(self):
        return Starlette(routes=[Route("/{path:path}", self._complete, methods=["POST"])])

    def will_stream(self, *parts):
        """Each part is bytes to send, a threading.Event to wait for, or seconds to pause."""
        self._replies.append(parts)

    def will_say(self, *pieces):
        """Each piece is text, or a threading.Event to wait for."""
        parts = [chunk(content=piece) if isinstance(piece, str) else piece for piece in pieces]
        self.will_stream(*parts, ending())

    def will_call(self, *calls, saying=""):
        """Each call is (name, arguments). Arguments given as text go out as they are."""
        parts = [call_chunk(index, *call) for index, call in enumerate(calls)]
        self.will_stream(chunk(content=saying), *parts, ending("tool_calls"))

    def will_fail(self, status, message="planned failure", *, times=1, headers=None):
        for _ in range(times):
            self._replies.append(JSONResponse({"error": {"message": message}}, status, headers))

    def will_answer(self, body, media_type):
        """With 200, as a server that is no model does."""
        self._replies.append(Response(body, media_type=media_type))

    @property
    def last_results(self):
        """What the tools said, in the last request."""
        return [m["content"] for m in self.requests[-1]["messages"] if m["role"] == "tool"]

    async def _complete(self, request):
        body = await request.json()
        if titles.OPENING in str(body.get("messages", ())[:1]):
            self.title_requests.append(body)
            return Response(chunk(content=self.title) + ending(), media_type="text/event-stream")
        self.requests.append(body)
        self.bodies.append(await request.body())
        self.headers.append({**request.headers, ":path": str(request.url)})
        is_openai_format = request.url.path.endswith("/chat/completions")
        if is_openai_format and (problem := history_problem(body["messages"])):
            return JSONResponse({"error": {"message": f"malformed history: {problem}"}}, 400)
        reply = self._replies.popleft() if self._replies else self._improvise(body)
        if isinstance(reply, Response):
            return reply
        return StreamingResponse(self._play(reply), media_type="text/event-stream")

    async def _play(self, parts):
        for part in parts:
            if isinstance(part, threading.Event):
                while not part.is_set():  # noqa: ASYNC110  (it is set from another thread)
                    await asyncio.sleep(0.01)
            elif isinstance(part, float):
                await asyncio.sleep(part)
            else:
                yield part
                await asyncio.sleep(0)

    def _improvise(self, body):
        messages = body["messages"]
        last_user = max(i for i, message in enumerate(messages) if message["role"] == "user")
        text = messages[last_user]["content"]
        if results := [m["content"] for m in messages[last_user:] if m["role"] == "tool"]:
            return [chunk(content="The tool said: "), chunk(content=" | ".join(results)), ending()]
        offered = [tool["function"]["name"] for tool in body.get("tools", ())]
        calls = [
            call_chunk(index, next((n for n in offered if n.endswith(name)), name), arguments)
            for index, (name, arguments) in enumerate(
                re.findall(r"(?m)^call (\S+) *(.*)$", str(text))
            )
        ]
        if calls:
            return [*calls, ending("tool_calls")]
        return [chunk(content="You said: "), chunk(content=str(text)), ending()]
