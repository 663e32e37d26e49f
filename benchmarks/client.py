"""`thinkcost run` beside the bare openai SDK, with 64 streams at once from a scripted server on loopback.

    python benchmarks/client.py

The server is a process of its own. "Paced" streams come at a fast model's speed, so a client that keeps up
takes about the server's own time. "Flat out" streams come with no pause, and show what a chunk costs.
"""

import asyncio
import json
import multiprocessing
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

import openai

from thinkcost.experiment.runner import run

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from scripted_server import ScriptedServer, chunk, usage  # noqa: E402

STREAMS, REQUESTS, TOKENS, PER_SECOND, ROUNDS = 64, 128, 300, 100, 3


def serve(address):
    words = random.Random(0).choices(range(5000), k=TOKENS)
    events = [f"data: {json.dumps(chunk(content=f' w{word}'))}\n\n".encode() for word in words]

    def script(body, _):
        start = time.monotonic()
        for number, event in enumerate(events, 1):
            if body["model"] == "paced":
                yield max(0.0, start + number / PER_SECOND - time.monotonic())
            yield event
        yield from (chunk("stop"), usage(TOKENS))

    server = ScriptedServer(script)
    address.put(server.url)
    server.serve_forever()


def bare_sdk(url, model):
    async def work(client):
        tokens = 0
        for _ in range(REQUESTS // STREAMS):
            stream = await client.chat.completions.create(
                model=model, messages=[{"role": "user", "content": "q"}], stream=True
            )
            async for part in stream:
                tokens += part.usage.completion_tokens if part.usage else 0
        return tokens

    async def main():
        async with openai.AsyncOpenAI(base_url=url, api_key="none") as client:
            return sum(await asyncio.gather(*(work(client) for _ in range(STREAMS))))

    return asyncio.run(main())


def ours(url, model, guard=False):
    tasks = [{"prompt": f"q{number}"} for number in range(REQUESTS)]
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log.jsonl")
        return run(tasks, model=model, base_url=url, output=log, concurrency=STREAMS, guard=guard, quiet=True).tokens


def main():
    processes = multiprocessing.get_context("spawn")
    address = processes.Queue()
    processes.Process(target=serve, args=[address], daemon=True).start()
    url = address.get()
    clients = {"bare SDK": bare_sdk, "thinkcost run": ours, "with --guard": lambda *args: ours(*args, True)}
    for client in clients.values():
        client(url, "warm-up")
    print(f"The paced server alone needs {REQUESTS / STREAMS * TOKENS / PER_SECOND:.1f} s.")
    for model in ("paced", "flat out"):
        times = {name: [] for name in clients}
        for _ in range(ROUNDS):
            for name, client in clients.items():
                wall, cpu = time.perf_counter(), time.process_time()
                assert client(url, model) == REQUESTS * TOKENS
                times[name].append((time.perf_counter() - wall, time.process_time() - cpu))
        medians = {name: [statistics.median(c) for c in zip(*t, strict=True)] for name, t in times.items()}
        for name, (wall, cpu) in medians.items():
            print(
                f"{model:9} {name:14} {wall:5.2f} s ({wall / medians['bare SDK'][0]:.2f}x)   "
                f"CPU {1e6 * cpu / (REQUESTS * TOKENS):4.0f} µs a chunk ({cpu / medians['bare SDK'][1]:.2f}x)"
            )


if __name__ == "__main__":
    main()
