"""From puzzles to a comparison, against `transformers serve`. See .ci/model-server for how to install it."""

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

import thinkcost

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
COMMAND = Path(sys.executable).with_name("thinkcost")
SYSTEM = "Think step by step."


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
    tasks.write_text(json.dumps({"prompt": "Write the lyrics of a pop song."}) + "\n")
    (row,) = run(url, tasks, log, "--system", SYSTEM, "--max-tokens", 4096, "--guard")
    assert row["finish_reason"] == "loop_guard" and row["tokens"] < 2048
    assert thinkcost.load(log).select("outcome", "looping", "tokens_estimated").row(0) == ("cut", True, True)
    print(f"The guard ended the loop at about {row['tokens']} of 4096 tokens.")
