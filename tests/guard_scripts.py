"""What the tests of `guard` share: looping scripts, and one way to drive a sync or an async client."""

import inspect
import itertools
import json
import time

import openai
from scripted_server import ScriptedServer, Unstreamed, chunk, reply, response_events, whole_completion, whole_response

import thinkcost

KEY = "sk-test-0123456789abcdefghij"
ROUND = "Wait, let me check that once more, as I may have made a mistake in the sum. "
ANSWER = "<answer>4</answer>"
CHAT = {"model": "m", "messages": [{"role": "user", "content": "q"}]}
RESPONSES = {"model": "m", "input": "q"}


class Server(ScriptedServer):
    """Knows how many of its streams the client has not yet closed."""

    def __init__(self, script):
        super().__init__(self._counted)
        self._script, self.open = script, set()

    def _counted(self, body, attempt):
        steps = self._script(body, attempt)
        return steps if isinstance(steps, Unstreamed) else self._while_open(steps)

    def _while_open(self, steps):
        self.open.add(mark := object())
        try:
            yield from steps
        finally:
            self.open.remove(mark)

    def all_closed(self):
        deadline = time.monotonic() + 10
        while self.open and time.monotonic() < deadline:
            time.sleep(0.01)
        return not self.open


def endless():
    """Pieces of a loop, with pauses. Only a closed connection ends it."""
    return itertools.cycle([ROUND] * 20 + [0.002])


def chunks(pieces, delta=lambda text: {"reasoning_content": text}):
    return (chunk(**delta(piece)) if isinstance(piece, str) else piece for piece in pieces)


def loop(body, attempt=None):
    return response_events(endless(), "reasoning_text") if "input" in body else chunks(endless())


def answer(body, attempt=None, text=ANSWER):
    if not body.get("stream"):
        return Unstreamed(200, whole_response(text) if "input" in body else whole_completion(content=text))
    return response_events([text[:3], text[3:]]) if "input" in body else reply(text)


def loop_once(body, attempt):
    return loop(body) if attempt == 1 else answer(body)


def bare(server, kind=openai.OpenAI, **options):
    if kind is openai.AsyncOpenAI:  # the default one closes itself later, on the event loop of another test
        options["http_client"] = openai.DefaultAsyncHttpxClient()
    return kind(base_url=server.url, api_key=KEY, **{"max_retries": 0, "timeout": 60} | options)


def guarded(server, kind=openai.OpenAI, **settings):
    thinkcost.LoopGuard()  # on a new machine, calls would not wait for the compilation
    return thinkcost.guard(bare(server, kind), **settings)


async def result(value):
    return await value if inspect.isawaitable(value) else value


async def read(stream):
    stream = await result(stream)
    return [event async for event in stream] if hasattr(stream, "__aiter__") else list(stream)


async def within(manager, use):
    if hasattr(manager, "__aenter__"):
        async with manager as entered:
            return await result(use(entered))
    with manager as entered:
        return await result(use(entered))


def rows(log, *names):
    lines = [json.loads(line) for line in log.read_bytes().splitlines()]
    return [tuple(line[name] for name in names) for line in lines] if names else lines
