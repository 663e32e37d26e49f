"""The log that `guard` writes, and the guard's own failures. Some need a process of their own."""

import itertools
import json
import os
import subprocess
import sys
import textwrap

import filelock
import openai
import pytest
from guard_scripts import (
    ANSWER,
    CHAT,
    KEY,
    RESPONSES,
    ROUND,
    Server,
    answer,
    chunks,
    endless,
    guarded,
    loop,
    loop_once,
    rows,
)
from scripted_server import BREAK, chunk, error, prompt_of, reply, response_events

import thinkcost
from thinkcost.schema import LOG_MARK, LOG_VERSION

PRELUDE = f"""
import asyncio, sys, time, openai, thinkcost
CHAT, (URL, LOG) = {CHAT}, sys.argv[1:]
def client(kind=openai.OpenAI, **settings):
    return thinkcost.guard(kind(base_url=URL, api_key="none", max_retries=0, timeout=60), **settings)
"""


@pytest.fixture
def log(tmp_path):
    return tmp_path / "new folder" / "calls.jsonl"


def python(server, log, code, **environment):
    thinkcost.LoopGuard()
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(code), server.url, log]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, env=os.environ | environment)
    assert done.returncode == 0, done.stderr
    return done


def ask(client, prompt, **options):
    return client.chat.completions.create(model="m", messages=[{"role": "user", "content": prompt}], **options)


def test_a_report_reads_every_kind_of_try(log, cli):
    def script(body, attempt):
        call = {"index": 0, "id": "t", "type": "function", "function": {"name": "f", "arguments": "{}"}}
        return {
            "loops once": lambda: loop_once(body, attempt),
            "responses": lambda: loop_once(body, attempt),
            "no usage": lambda: reply()[:-1],
            "capped": lambda: reply(finish="length")[:-1],
            "tool": lambda: [chunk("tool_calls", tool_calls=[call]), *reply()[-1:]],
            "breaks once": lambda: [chunk(content="Half"), BREAK] if attempt == 1 else answer(body),
        }[prompt_of(body)]()

    with Server(script) as server:
        client = guarded(server, log=log).with_options(max_retries=1)
        for prompt in ("loops once", "no usage", "capped", "tool", "breaks once"):
            ask(client, prompt, max_tokens=9000)
        client.responses.create(model="m", input="responses")
    logged, table = rows(log), thinkcost.load(log)
    assert logged[0][LOG_MARK] == LOG_VERSION and logged[4]["action"] == "f {}"
    assert logged[0]["tokens"] == len(logged[0]["trace"]) // 4 and logged[3]["tokens"] == 9000
    assert table["tokens"].to_list() == [row["tokens"] for row in logged]
    assert table.select("outcome", "tokens_estimated").rows() == [
        *[("cut", True), ("ungraded", False), ("ungraded", True), ("cut", True), ("ungraded", False)],
        *[("error", True), ("ungraded", False), ("cut", True), ("ungraded", False)],
    ]
    assert table["looping"].arg_true().to_list() == [0, 7] and table["item"].n_unique() == 6
    code, printed, _ = cli("report", log, "--format", "json")
    (run,) = json.loads(printed)["runs"]
    assert code == 0 and run["tokens_estimated"] and run["outcomes"]["cut"] == 3
    assert run["total_tokens"] == sum(row["tokens"] for row in logged)


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_stream_that_is_read_in_batches_logs_what_one_read_by_event_does(api, log):
    words = [f'{number * number}\ndata: "é" ' for number in range(400)]
    deltas = [
        lambda text: {"reasoning": text, "reasoning_details": [{"type": "reasoning.text", "text": text}]},
        lambda text: {"role": "assistant", "content": text, "reasoning": None},
        lambda text: {"refusal": text},
        lambda text: {"tool_calls": [{"index": 0, "function": {"arguments": text}}]},
    ]

    def script(*_):
        if api == "responses":
            for event in itertools.islice(response_events(words), len(words)):
                yield f"event: {event['type']}\r\ndata: {json.dumps(event)}\r\n\r\n".encode()
        else:
            for event, index in itertools.product([each for d in deltas for each in chunks(words, d)], (0, 1)):
                yield event | {"choices": [event["choices"][0] | {"index": index}]}
        yield BREAK  # so that no last event gives the whole text

    with Server(script) as server:
        client = guarded(server, log=log)
        create, asked = (
            (client.chat.completions.create, CHAT) if api == "chat" else (client.responses.create, RESPONSES)
        )
        for stream in (True, False):
            with pytest.raises(openai.APIConnectionError):
                list(create(**asked, stream=stream))
    logged = rows(log, "trace", "answer", "action", "tokens")
    assert logged[: len(logged) // 2] == logged[len(logged) // 2 :] and "".join(words[:390]) in logged[0][1]


def test_a_stream_that_is_dropped_without_closing_is_logged(log):
    code = """
        for chunk in client(log=LOG).chat.completions.create(**CHAT, stream=True):
            break
        async def main():
            async for chunk in await client(openai.AsyncOpenAI, log=LOG).chat.completions.create(**CHAT, stream=True):
                break
            await asyncio.sleep(0.5)
        asyncio.run(main())
    """
    with Server(loop) as server:
        assert python(server, log, code).stderr == ""
    assert rows(log, "finish_reason") == [("cancelled",)] * 2


def test_hidden_reasoning_is_not_estimated(log):
    with Server(lambda *_: reply()[:-1]) as server:
        list(guarded(server, log=log).chat.completions.create(**CHAT | {"model": "gpt-5"}, stream=True))
    assert rows(log, "tokens", "reasoning_hidden") == [(None, True)]


def test_reasoning_under_two_names_counts_once(log):
    with Server(lambda *_: chunks(endless(), lambda text: {"reasoning": text, "reasoning_content": text})) as server:
        ask(guarded(server, on_loop="stop", log=log), "q")
    ((trace, tokens),) = rows(log, "trace", "tokens")
    assert trace.startswith(ROUND) and tokens == len(trace) // 4


def test_no_secret_is_logged(log, caplog):
    secrets = [KEY, *(f"{place}-0123456789abcdef" for place in ("header", "query", "body"))]
    quoted = " ".join(secrets)
    options = {
        "extra_headers": {"X-Api-Key": secrets[1]},
        "extra_query": {"key": secrets[2]},
        "extra_body": {"api_key": secrets[3]},
    }
    with Server(lambda body, attempt: error(500, quoted) if attempt == 1 else answer(body, text=quoted)) as server:
        completion = ask(guarded(server, log=log).with_options(max_retries=1), quoted, **options)
    assert completion.choices[0].message.content == quoted and len(rows(log)) == 2
    assert [secret for secret in secrets if secret in log.read_text() + caplog.text] == []
    assert log.stat().st_mode & 0o077 == 0


def test_forked_processes_and_their_threads_share_a_log(log):
    code = """
        import multiprocessing
        from concurrent.futures import ThreadPoolExecutor
        client()  # the fork comes while the rule is loading
        def work():
            create = client(log=LOG).chat.completions.create
            with ThreadPoolExecutor(4) as threads:
                list(threads.map(lambda _: create(**CHAT), range(8)))
        workers = [multiprocessing.get_context("fork").Process(target=work) for _ in range(3)]
        for worker in workers:
            worker.start()
        for worker in workers:
            worker.join()
    """
    with Server(
        lambda body, attempt: loop(body) if attempt <= 2 else answer(body, text="é" + os.urandom(9**5).hex())
    ) as s:
        python(s, log, code)
    assert sorted(rows(log, "finish_reason")) == [("loop_guard",)] * 2 + [("stop",)] * 24


def test_a_full_disk_breaks_neither_a_call_nor_the_log(log):
    code = """
        import resource
        create = client(log=LOG).chat.completions.create
        for room in (-1, 600, 600, -1):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, -1))
            print(create(**CHAT).choices[0].message.content)
    """
    with Server(answer) as server:
        done = python(server, log, code)
    assert done.stdout.split() == [ANSWER] * 4 and done.stderr.count("could not write its log") == 1
    assert rows(log, "answer") == [(ANSWER,)] * 2


def test_a_log_that_cannot_be_opened_or_locked_breaks_no_call(tmp_path):
    with Server(answer) as server, (tmp_path / "held").open("ab") as held:
        filelock.lock_descriptor(held.fileno())
        for path in tmp_path, tmp_path / "held":
            assert ask(guarded(server, log=path), "q").choices[0].message.content == ANSWER
    assert len(rows(tmp_path / "held")) == 1


def test_polars_is_not_needed_and_slow_work_is_off_the_event_loop(log):
    code = """
        import threading
        sys.modules["polars"] = None
        def note(event, args):
            if event == "import" and args[0] in ("numpy", "llvmlite") or event == "open" and str(args[0]) == LOG:
                print(threading.current_thread() is threading.main_thread())
        sys.addaudithook(note)
        async def main():
            await client(openai.AsyncOpenAI, log=LOG).chat.completions.create(**CHAT)
        asyncio.run(main())
    """
    with Server(loop_once) as server:
        assert set(python(server, log, code).stdout.split()) == {"False"}
    assert rows(log, "finish_reason") == [("loop_guard",), ("stop",)]


def test_calls_go_on_during_a_compilation_and_the_guard_catches_up(log):
    code = """
        import threading
        from thinkcost.measuring.traces import kernel_loader
        compiled, real = threading.Event(), kernel_loader._machine_code
        kernel_loader._machine_code = lambda: compiled.wait(60) and real()
        async def main():
            number = 0
            async for chunk in await client(openai.AsyncOpenAI).chat.completions.create(**CHAT, stream=True):
                if (number := number + 1) == 1000:
                    compiled.set()
            print(number > 1000, chunk.choices[0].finish_reason)
        asyncio.run(main())
    """
    with Server(loop) as server:
        assert python(server, log, code).stdout.split() == ["True", "loop_guard"]


def test_a_kernel_that_cannot_compile_breaks_no_call(log, tmp_path):
    code = """
        sys.executable = "false"  # what compiles the kernel
        create = client(log=LOG).chat.completions.create
        print(create(**CHAT).choices[0].finish_reason, len(list(create(**CHAT, stream=True))))
    """
    with Server(lambda body, _: answer(body, text=ROUND * 2000)) as server:
        done = python(server, log, code, XDG_CACHE_HOME=str(tmp_path))
    assert done.stdout.split() == ["stop", "5"] and done.stderr.count("could not load the loop rule") == 1
    assert len(rows(log)) == 2


def test_a_rule_that_fails_breaks_no_call(monkeypatch):
    with Server(lambda body, _: answer(body, text=ROUND * 2000)) as server:
        client = guarded(server)
        monkeypatch.setattr(thinkcost.LoopGuard, "feed", lambda *_: 1 / 0)
        assert ask(client, "q").choices[0].message.content == ROUND * 2000


@pytest.mark.parametrize(("finish", "advice"), [("length", "Stop each loop"), ("loop_guard", "already stopped")])
def test_a_loop_in_tool_arguments_is_reported(tmp_path, finish, advice):
    log = tmp_path / "calls.jsonl"
    call = {"thinkcost_log": 1, "model": "m", "answer": "", "action": 'f {"x": 4}', "finish_reason": "tool_calls"}
    looped = {"action": "f " + "Wait, let me check that again. " * 400, "finish_reason": finish, "tokens": 3000}
    calls = [call | {"prompt": f"Task {n}", "tokens": 7} | (looped if n % 3 == 0 else {}) for n in range(30)]
    log.write_text("".join(json.dumps(each) + "\n" for each in calls))
    assert thinkcost.load(log)["looping"].sum() == 10
    assert advice in " ".join(str(thinkcost.analyze(log)).split())
