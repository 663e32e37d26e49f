"""`run` and `guard` against `transformers serve`. See .ci/model-server for how to install it."""

import asyncio
import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import openai
import pytest
from guard_scripts import read
from guard_scripts import rows as logged

import thinkcost

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
COMMAND = Path(sys.executable).with_name("thinkcost")
HELLO = {"model": MODEL, "messages": [{"role": "user", "content": "Hi"}], "temperature": 0}
# The model does not reason, so biases make it. Each lifts the last token of a sequence that follows the others.
REPLY_BEGINS, THINK_TAG, NEVERTHELESS = [9531, 198], [44, 17400, 46], 18698
BIASES = [[REPLY_BEGINS + THINK_TAG[:length], 200.0] for length in (1, 2, 3)] + [[[NEVERTHELESS], 100.0]]
THINK_FOR_EVER = {"generation_config": json.dumps({"sequence_bias": BIASES})}


@pytest.fixture(scope="module")
def url(needs, tmp_path_factory):
    executable = os.environ.get("THINKCOST_TEST_SERVER")
    needs(executable, "THINKCOST_TEST_SERVER does not name a server; .ci/model-server installs one")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    said = tmp_path_factory.mktemp("server") / "output.txt"
    # Full precision, so that greedy replies are the same on any processor.
    options = ["--host", "127.0.0.1", "--port", str(port), "--dtype", "float32"]
    with said.open("w") as output:
        server = subprocess.Popen(
            [executable, "serve", MODEL, *options],
            stdout=output,
            stderr=output,
            env=os.environ | {"OMP_NUM_THREADS": "1"},  # more are ten times slower on a busy machine
            start_new_session=True,  # its model runs in a child process
        )
    try:
        deadline = time.monotonic() + 300
        while not listening(port):
            assert server.poll() is None and time.monotonic() < deadline, said.read_text()
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def cli(*args, code=0):
    done = subprocess.run([COMMAND, *map(str, args)], capture_output=True, text=True, timeout=600)
    assert done.returncode == code, done.stderr
    return done


def run(url, tasks, log, *options):
    cli("run", tasks, "--model", MODEL, "--base-url", url, "--temperature", 0, "-o", log, *options)
    return [json.loads(line) for line in log.read_bytes().splitlines()]


def test_puzzles_at_two_caps_match_the_server_and_compare(url, tmp_path):
    tasks, low, high = (tmp_path / f"{name}.jsonl" for name in ("tasks", "low", "high"))
    cli("puzzles", "--count", 6, "--statements", 3, 6, "--attributes", 2, "-o", tasks)
    rows = run(url, tasks, low, "--max-tokens", 4) + run(url, tasks, high, "--max-tokens", 32)

    with openai.OpenAI(base_url=url, api_key="none") as client:
        for row in rows:
            messages = [{"role": "user", "content": row["prompt"]}]
            own = client.chat.completions.create(
                model=MODEL, messages=messages, max_tokens=row["max_tokens"], temperature=0
            )
            assert (row["tokens"], row["input_tokens"], row["finish_reason"], row["answer"]) == (
                own.usage.completion_tokens,
                own.usage.prompt_tokens,
                own.choices[0].finish_reason,
                own.choices[0].message.content,
            )
    assert len(rows) == 12 and {row["finish_reason"] for row in rows} == {"stop", "length"}

    for reported in json.loads(cli("report", low, high, "--format", "json").stdout)["runs"]:
        own = [row for row in rows if row["run"] == reported["name"]]
        assert reported["total_tokens"] == sum(row["tokens"] for row in own)
        assert reported["outcomes"]["cut"] == sum(row["finish_reason"] == "length" for row in own)
    gate = ["--baseline", "low", "--max-token-increase", 0.1]
    result = json.loads(cli("compare", low, high, *gate, "--format", "json", code=1).stdout)
    (comparison,) = result["comparisons"]
    assert (comparison["name"], comparison["paired_items"], comparison["gate"]) == ("high", 6, "fail")
    assert comparison["token_ratio"]["value"] == pytest.approx(sum(row["tokens"] for row in rows[6:]) / 24)
    print([(row["run"], row["tokens"], row["finish_reason"]) for row in rows], comparison["verdict"])


def test_a_wrong_model_name_stops_at_once(url, tmp_path):
    tasks, log = tmp_path / "tasks.jsonl", tmp_path / "log.jsonl"
    cli("puzzles", "--count", 50, "-o", tasks)
    assert "Check --model" in cli("run", tasks, "--model", "nope", "--base-url", url, "-o", log, code=2).stderr
    assert not log.exists()


def test_the_guard_ends_a_real_loop(url, tmp_path):
    tasks, log = tmp_path / "tasks.jsonl", tmp_path / "guarded.jsonl"
    tasks.write_text(json.dumps({"prompt": "Hi"}) + "\n")
    biases = f"generation_config={json.dumps(THINK_FOR_EVER['generation_config'])}"
    (row,) = run(url, tasks, log, "--extra", biases, "--max-tokens", 512, "--guard")
    assert row["finish_reason"] == "loop_guard" and row["tokens"] < 256
    assert thinkcost.load(log).select("outcome", "looping", "tokens_estimated").row(0) == ("cut", True, True)
    print(f"The guard ended the loop at about {row['tokens']} of 512 tokens.")


def guarded(url, log, kind=openai.OpenAI, **options):
    thinkcost.LoopGuard()  # on a new machine, calls would not wait for the compilation
    return thinkcost.guard(kind(base_url=url, api_key="none", max_retries=0, **options), retries=1, log=log)


def test_a_guarded_call_gives_what_a_bare_one_does(url, tmp_path):
    def without_ids(value):
        if isinstance(value, dict):
            return {k: without_ids(v) for k, v in value.items() if k not in ("id", "created", "created_at")}
        return list(map(without_ids, value)) if isinstance(value, list) else value

    def ask(client):
        completion = client.chat.completions.create(**HELLO, max_tokens=4)
        response = client.responses.create(model=MODEL, input="Hi", temperature=0, max_output_tokens=4)
        return without_ids([completion.to_dict(), response.to_dict()])

    assert ask(guarded(url, tmp_path / "log")) == ask(openai.OpenAI(base_url=url, api_key="none"))
    assert logged(tmp_path / "log", "tokens", "tokens_estimated") == [(4, False)] * 2


def test_a_guarded_call_retries_a_loop_and_a_guarded_stream_stops_at_one(url, tmp_path):
    client = guarded(url, log := tmp_path / "log.jsonl")
    (choice,) = client.chat.completions.create(**HELLO, max_tokens=2000, extra_body=THINK_FOR_EVER).choices
    assert choice.finish_reason == "loop_guard" and choice.message.content.startswith("<think> nevertheless")
    asked = {"model": MODEL, "input": "Hi", "temperature": 0, "max_output_tokens": 2000, "extra_body": THINK_FOR_EVER}
    *_, last = client.responses.create(**asked, stream=True)
    assert last.response.incomplete_details.reason == "loop_guard"
    assert logged(log, "guard_try", "abandoned") == [(1, True), (2, False), (1, False)]
    assert thinkcost.load(log).select("outcome", "looping", "tokens_estimated").rows() == [("cut", True, True)] * 3
    print("Words before each stop:", [text.count("nevertheless") for (text,) in logged(log, "answer")])


def test_a_guarded_stream_that_breaks_is_a_connection_error(url, tmp_path):
    client = guarded(url, log := tmp_path / "log.jsonl")
    stream = client.chat.completions.create(**HELLO, max_tokens=2000, extra_body=THINK_FOR_EVER, stream=True)
    next(chunk for chunk in iter(stream.__next__, None) if chunk.choices[0].delta.content)
    stream.response.extensions["network_stream"].get_extra_info("socket").shutdown(socket.SHUT_RDWR)
    with pytest.raises(openai.APIConnectionError):
        list(stream)
    assert logged(log, "finish_reason", "tokens_estimated") == [("error", True)]


def test_cancelling_a_guarded_call_closes_its_connection(url, tmp_path):
    async def main():
        responses = asyncio.Queue()
        http = openai.DefaultAsyncHttpxClient(event_hooks={"response": [responses.put]})
        async with guarded(url, tmp_path / "log", openai.AsyncOpenAI, http_client=http) as client:
            call = client.chat.completions.create(**HELLO, max_tokens=2000, extra_body=THINK_FOR_EVER)
            task = asyncio.create_task(call)
            response = await responses.get()
            while response.num_bytes_downloaded < 1000:
                await asyncio.sleep(0.01)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            await asyncio.sleep(0)  # asyncio closes a socket in the next turn of its loop
            assert response.extensions["network_stream"].get_extra_info("socket").fileno() == -1

    asyncio.run(asyncio.wait_for(main(), 120))
    assert logged(tmp_path / "log", "finish_reason") == [("cancelled",)]


def test_64_guarded_streams_at_once(url, tmp_path):
    async def main():
        async with guarded(url, tmp_path / "log", openai.AsyncOpenAI) as client:
            # An empty system message takes the place of the model's own long one.
            asked = HELLO | {"messages": [{"role": "system", "content": ""}, *HELLO["messages"]], "max_tokens": 1}
            calls = [client.chat.completions.create(**asked, stream=True) for _ in range(64)]
            return await asyncio.gather(*map(read, calls))

    texts = ["".join(chunk.choices[0].delta.content or "" for chunk in chunks) for chunks in asyncio.run(main())]
    assert texts[0] and logged(tmp_path / "log", "answer", "finish_reason") == [(text, "length") for text in texts]
