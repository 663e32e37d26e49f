"""An OpenAI-compatible server on loopback whose replies are scripted.

A script takes the request's body and the attempt's number (from 1, for each prompt), and returns steps:
a dict is a chunk, a number is a pause in seconds, and bytes go out as they are.
"""

import contextlib
import itertools
import json
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from time import monotonic
from typing import Any, NamedTuple

BREAK = object()  # drops the connection
STALL = 60


class Unstreamed(NamedTuple):
    status: int
    body: Any
    headers: dict = {}


class Request(NamedTuple):
    body: dict
    headers: dict
    path: str
    time: float


def error(status, message, headers=None, **fields):
    return Unstreamed(status, {"error": {"message": message, **fields}}, headers or {})


def chunk(finish=None, **delta):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": [choice]}


def usage(tokens, **more):
    counts = {"prompt_tokens": 10, "completion_tokens": tokens, "total_tokens": 10 + tokens}
    return chunk() | {"choices": [], "usage": counts | more}


def reply(text="<answer>4</answer>", tokens=7, finish="stop"):
    return [chunk(role="assistant"), chunk(content=text[:3]), chunk(content=text[3:]), chunk(finish), usage(tokens)]


def models(**owners):
    return Unstreamed(200, {"object": "list", "data": [{"id": k, "owned_by": v} for k, v in owners.items()]})


def response_events(pieces, kind="output_text"):
    """The events of a Responses stream with one output item, which holds text, reasoning or a tool's arguments."""
    numbers, text = itertools.count(), ""

    def event(name, **fields):
        return {"type": f"response.{name}", "sequence_number": next(numbers), **fields}

    place = {"item_id": "i", "output_index": 0, "content_index": 0}
    yield event("created", response=whole_response(None) | {"status": "in_progress", "output": [], "usage": None})
    empty = output_item("", kind) | {"status": "in_progress"}
    yield event("output_item.added", output_index=0, item=empty | {"content": []} if "content" in empty else empty)
    if "content" in empty:
        yield event("content_part.added", part=empty["content"][0], **place)
    for piece in pieces:
        if isinstance(piece, str):
            text += piece
        yield event(f"{kind}.delta", delta=piece, logprobs=[], **place) if isinstance(piece, str) else piece
    yield event("output_item.done", output_index=0, item=output_item(text, kind))
    yield event("completed", response=whole_response(text, kind))


def output_item(text, kind):
    item = {"id": "i", "status": "completed"}
    if kind == "function_call_arguments":
        return item | {"type": "function_call", "call_id": "t", "name": "f", "arguments": text}
    if kind == "reasoning_text":
        return item | {"type": "reasoning", "summary": [], "content": [{"type": kind, "text": text}]}
    return item | {"type": "message", "role": "assistant", "content": [{"type": kind, "text": text, "annotations": []}]}


def whole_response(text, kind="output_text"):
    counts = {"input_tokens": 10, "output_tokens": 7, "total_tokens": 17}
    head = {"id": "r", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    return head | {"output": [output_item(text, kind)], "usage": counts}


def whole_completion(tokens=7, finish="stop", **message):
    choice = {"index": 0, "message": {"role": "assistant", "content": None} | message, "finish_reason": finish}
    return usage(tokens) | {"object": "chat.completion", "choices": [choice]}


def prompt_of(body):
    if "input" in body:  # the Responses API
        return str(body["input"])
    return body["messages"][-1]["content"]


class ScriptedServer(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, script=lambda body, attempt: reply()):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests, self.tries = [], Counter()
        self.models, self.gets = error(404, "Not Found"), []  # the answer to GET /models, and the requests for it
        self.lock, self.closed = threading.Lock(), threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass

    def do_GET(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.server.gets.append(Request({}, headers, self.path, monotonic()))
        self._send_whole(self.server.models)

    def do_POST(self):
        server = self.server
        data = self.rfile.read(int(self.headers["content-length"]))
        if not data:  # the client was killed before it sent the body
            return
        body = json.loads(data)
        with server.lock:
            headers = {name.lower(): value for name, value in self.headers.items()}
            server.requests.append(Request(body, headers, self.path, monotonic()))
            server.tries[prompt_of(body)] += 1
            attempt = server.tries[prompt_of(body)]
        steps = server.script(body, attempt)
        if isinstance(steps, Unstreamed):
            self._send_whole(steps)
            return
        self._begin(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for step in steps:
            if step is BREAK:
                self.close_connection = True
                return
            if isinstance(step, int | float):
                server.closed.wait(step)
            else:
                self._write(step if isinstance(step, bytes) else f"data: {json.dumps(step)}\n\n".encode())
        self._write(b"data: [DONE]\n\n")
        self._write(b"")

    def _send_whole(self, answer):
        data = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self._begin(answer.status, {"content-type": "application/json", "content-length": len(data)} | answer.headers)
        self.wfile.write(data)

    def _begin(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _write(self, data):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
