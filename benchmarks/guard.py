"""`thinkcost.guard` beside the bare openai client, with a scripted server on loopback in a process of its own.

    python benchmarks/guard.py

"Paced" replies come at a fast model's speed, so a client that keeps up takes about the server's own time. "Unpaced"
replies come with no pause, and show what a chunk costs. The clients take turns, and each ratio is the median
over the rounds, with its quartiles. A second bare client shows the noise.
"""

import asyncio
import functools
import json
import multiprocessing
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import openai

import thinkcost

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import scripted_server as scripted  # noqa: E402

TOKENS = {"paced": 150, "unpaced short": 1000, "unpaced long": 8000}
ROUNDS = {"paced": 4, "unpaced short": 40, "unpaced long": 12}
PER_SECOND = 50
CASES = [  # pace, API, whether the caller streams, client, calls at once
    ("unpaced long", "chat", True, openai.OpenAI, 1),
    ("unpaced long", "chat", True, openai.AsyncOpenAI, 1),
    ("unpaced long", "responses", True, openai.AsyncOpenAI, 1),
    ("unpaced short", "chat", True, openai.OpenAI, 1),
    ("unpaced short", "chat", True, openai.AsyncOpenAI, 1),
    ("unpaced short", "chat", False, openai.AsyncOpenAI, 1),
    ("paced", "chat", True, openai.AsyncOpenAI, 64),
    ("paced", "chat", False, openai.AsyncOpenAI, 64),
]
FIRST_GUARD = """
import time, openai
client = openai.OpenAI(api_key="none", base_url="http://127.0.0.1/v1")
start = time.perf_counter()
import thinkcost
thinkcost.guard(client)
returned = time.perf_counter()
from thinkcost.guarding.rule_loader import RULE
while not RULE.loop_guard:
    time.sleep(0.005)
print(returned - start, time.perf_counter() - start)
"""


@functools.cache
def reply(pace, api):
    words = [f" w{word}" for word in random.Random(0).choices(range(5000), k=TOKENS[pace])]
    chat = [*(scripted.chunk(content=word) for word in words), scripted.chunk("stop"), scripted.usage(len(words))]
    events = chat if api == "chat" else scripted.response_events(words)
    whole = scripted.Unstreamed(200, scripted.whole_completion(content="".join(words)))
    return [f"data: {json.dumps(event)}\n\n".encode() for event in events], whole


def paced(events):
    start = time.monotonic()
    for number, event in enumerate(events, 1):
        yield from (max(0.0, start + number / PER_SECOND - time.monotonic()), event)


def script(body, _):
    events, whole = reply(body["model"], "responses" if "input" in body else "chat")
    if body.get("stream"):
        return paced(events) if body["model"] == "paced" else events
    if body["model"] == "paced":
        time.sleep(len(events) / PER_SECOND)
    return whole


def serve(address):
    server = scripted.ScriptedServer(script)
    address.put(server.url)
    server.serve_forever()


async def call(client, pace, api, stream):
    if api == "chat":
        got = client.chat.completions.create(model=pace, messages=[{"role": "user", "content": "q"}], stream=stream)
    else:
        got = client.responses.create(model=pace, input="q", stream=stream)
    if isinstance(client, openai.OpenAI):
        for _ in got:
            pass
    elif stream:
        async for _ in await got:
            pass
    else:
        await got


async def measure(url, log, pace, api, stream, kind, at_once):
    bare = kind(base_url=url, api_key="none")
    clients = {"bare": bare, "bare again": bare.copy(), "guard": thinkcost.guard(bare)}
    clients["guard, log"] = thinkcost.guard(bare, log=log)
    times = {name: [] for name in clients}
    for _ in range(1 + ROUNDS[pace]):
        for name in random.sample(list(clients), len(clients)):
            wall, cpu = time.perf_counter(), time.process_time()
            await asyncio.gather(*(call(clients[name], pace, api, stream) for _ in range(at_once)))
            times[name].append((time.perf_counter() - wall, time.process_time() - cpu))
    base = times.pop("bare")[1:]  # the first round warms up
    wall, cpu = (statistics.median(column) for column in zip(*base, strict=True))
    print(f"{pace} {api}, stream={stream}, {at_once} x {kind.__name__}: bare {wall:.3f} s, CPU {cpu:.3f} s")
    for name, own in times.items():
        print(f"    {name:11} time {ratio(own[1:], base, 0)}   CPU {ratio(own[1:], base, 1)}", flush=True)
    if kind is openai.AsyncOpenAI:
        await bare.close()


def ratio(own, base, column):
    low, median, high = statistics.quantiles(a[column] / b[column] for a, b in zip(own, base, strict=True))
    return f"{median:.3f}x ({low:.2f} to {high:.2f})"


def main():
    thinkcost.LoopGuard()
    starts = [subprocess.check_output([sys.executable, "-c", FIRST_GUARD]).split() for _ in range(5)]
    returned, ready = (statistics.median(map(float, column)) for column in zip(*starts, strict=True))
    print(f"The first guard returns after {returned:.2f} s, and is ready after {ready:.2f} s.")
    processes = multiprocessing.get_context("spawn")
    address = processes.Queue()
    processes.Process(target=serve, args=[address], daemon=True).start()
    url = address.get()
    with tempfile.TemporaryDirectory() as folder:
        for case in CASES:
            asyncio.run(measure(url, Path(folder, "log.jsonl"), *case))


if __name__ == "__main__":
    main()
