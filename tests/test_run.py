import asyncio
import json
import pickle
import signal
import subprocess
import sys
import time
from email.utils import formatdate
from pathlib import Path

import pytest
from running import log as log
from running import rows, tasks
from running import send as send
from running import server as server
from scripted_server import BREAK, STALL, ScriptedServer, Unstreamed, chunk, error, prompt_of, reply, usage

import thinkcost
from thinkcost.errors import InputError
from thinkcost.experiment.endpoint import Endpoint
from thinkcost.experiment.request_errors import parse_retry_after
from thinkcost.experiment.run_log import open_log

KEY = "sk-test-0123456789abcdefghij"
COMMAND = Path(sys.executable).with_name("thinkcost")


def keys(log):
    return sorted((row["run"], row["item"], row["sample"]) for row in rows(log))


def test_settings_are_sent_and_recorded_and_the_log_reads_back(send, server, log):
    settings = {"max_tokens": 50, "system": "Be brief.", "temperature": 0, "reasoning_effort": "low"}
    answers = {"q0": reply(), "q1": reply("<answer>5</answer>", 9), "q2": reply("Well, first", 50, "length")}
    result = send(3, lambda body, _: answers[prompt_of(body)], samples=2, extra={"top_k": 5}, **settings)
    assert next(request.body for request in server.requests if prompt_of(request.body) == "q0") == {
        "model": "m",
        "messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "q0"}],
        "stream": True,
        "stream_options": {"include_usage": True},
        "max_tokens": 50,
        "temperature": 0,
        "reasoning_effort": "low",
        "top_k": 5,
    }
    recorded = settings | {"model": "m", "extra": {"top_k": 5}, "guard": False, "base_url": server.url}
    recorded |= {"thinking_budget": None, "vote": None}
    assert all(row["settings"] == recorded and row["thinkcost_log"] == 1 for row in rows(log))
    assert (result.complete, result.finished, result.tokens) == (True, 6, 132)
    table = thinkcost.load(result).select("run", "item", "outcome", "tokens", "max_tokens", "workload")
    assert sorted(table.rows()) == sorted(
        2 * [("base", "i0", "correct", 7, 50, 1), ("base", "i1", "wrong", 9, 50, 2), ("base", "i2", "cut", 50, 50, 3)]
    )


THOUGHT = {"trace": "Hmm, yes", "answer": "4", "reasoning_hidden": False}
END = [chunk(content="4"), chunk("stop")]
APART = usage(2, total_tokens=42, completion_tokens_details={"reasoning_tokens": 30})
INSIDE = usage(32, completion_tokens_details={"reasoning_tokens": 30}, cost=0.25)
WHOLE = {"choices": [{"message": {"content": "4"}, "finish_reason": "stop"}], "usage": usage(3)["usage"]}


def detailed(kind, field):
    return chunk(reasoning="Hmm, yes", reasoning_details=[{"type": f"reasoning.{kind}", field: "Hmm, yes"}])


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ([chunk(reasoning_content="Hmm,"), chunk(reasoning_content=" yes"), *END, APART], THOUGHT | {"tokens": 32}),
        ([chunk(reasoning="Hmm, yes", reasoning_content="Hmm, yes"), b": ping\n\n", *END, usage(5)], THOUGHT),
        ([detailed("text", "text"), *END, INSIDE], THOUGHT | {"tokens": 32, "reasoning_tokens": 30, "cost": 0.25}),
        ([detailed("summary", "summary"), *END, INSIDE], {"reasoning_hidden": True}),
        ([chunk(content=[{"thinking": [{"text": "Hmm, yes"}]}]), *END, usage(5)], THOUGHT),
        ([chunk("length"), usage(50)], {"answer": "", "tokens": 50, "finish_reason": "length"}),
        ([chunk(refusal="No."), chunk("stop"), usage(2)], {"finish_reason": "refusal"}),
        ([chunk(content="\ud83d"), chunk(content="\ude00\ud83d"), chunk("stop"), usage(2)], {"answer": "😀\ufffd"}),
        (Unstreamed(200, WHOLE), {"answer": "4", "tokens": 3, "tokens_estimated": False}),
        (END, {"answer": "4", "tokens_estimated": True, "input_tokens": None}),
        ([*END, usage(0)], {"tokens_estimated": True}),
        ([*END, BREAK], {"answer": "4", "finish_reason": "stop", "tokens_estimated": True}),
        ([chunk(content="word " * 500), chunk("stop")], {"tokens": 49, "tokens_estimated": True}),
        ([chunk(content="word " * 35), chunk("length")], {"tokens": 50, "tokens_estimated": True}),
        ([detailed("summary", "summary"), *END], {"tokens": None}),
    ],
)
def test_each_dialect_of_stream_gives_its_row(send, server, log, steps, expected):
    send(1, lambda *_: steps, max_tokens=50)
    (row,) = rows(log)
    assert {name: row[name] for name in expected} == expected
    assert row["tokens"] != 0 and len(server.requests) == 1


FAULTS = {
    "429": error(429, "slow down"),
    "500": error(500, "oops"),
    "break": [chunk(content="half"), BREAK],
    "stall": [chunk(content="half"), STALL],
    "stall with pings": [b": ping\n\n", 0.1] * 600,
    "no finish reason": [chunk(content="half")],
    "error in the stream": [chunk(content="half"), {"error": {"message": "overloaded"}}],
    "error as the finish reason": [chunk(content="half"), chunk("error")],
    "aborted": [chunk(content="half"), chunk("aborted"), usage(3)],
    "aborted with no stream": Unstreamed(
        200, {"choices": [{"message": {"content": "ha"}, "finish_reason": "aborted"}]}
    ),
    "out of resources": [chunk(content="half"), chunk("insufficient_system_resource")],
    "not JSON": [b"data: {half\n\n"],
    "not a chunk": [b"data: [1]\n\n"],
}


def test_retryable_faults_are_retried_with_no_row_lost_or_doubled(send, server, log):
    source = [{"prompt": name} for name in FAULTS]
    send(source, lambda body, attempt: FAULTS[prompt_of(body)] if attempt == 1 else reply(), timeout=1)
    assert server.tries == dict.fromkeys(FAULTS, 2)
    assert sorted((row["prompt"], row["answer"], row["tokens"]) for row in rows(log)) == [
        (name, "<answer>4</answer>", 7) for name in sorted(FAULTS)
    ]


def test_what_still_fails_is_an_error_row_that_a_resume_replaces(send, server, log):
    send(2, name="other")
    others = log.read_bytes()
    server.tries.clear()
    faults = {"q0": error(400, "maximum context length is 8", param="max_tokens"), "q1": error(503, "busy")}
    result = send(3, lambda body, _: faults.get(prompt_of(body), reply()), name="a", retries=2)
    assert (result.finished, result.failed, server.tries) == (1, 2, {"q0": 1, "q1": 3, "q2": 1})
    assert {row["error"] for row in rows(log) if row["finish_reason"] == "error"} >= {"HTTP 503: busy"}
    assert thinkcost.load(log)["outcome"].to_list().count("error") == 2

    with pytest.raises(InputError):
        send(3, lambda *_: error(401, "no"), name="a")
    assert len(rows(log)) == 5  # the error rows are still there

    server.tries.clear()
    assert send(3, lambda *_: reply(), name="a").complete
    assert server.tries == {"q0": 1, "q1": 1}
    assert log.read_bytes().startswith(others)
    assert [row["finish_reason"] for row in rows(log)] == ["stop"] * 5 and len(set(keys(log))) == 5


def test_a_logged_reply_that_was_aborted_is_sent_again(send, log):
    send(1)
    log.write_text(log.read_text().replace('"stop"', '"aborted"'))
    send(1, lambda *_: reply(tokens=8))
    assert [(row["finish_reason"], row["tokens"]) for row in rows(log)] == [("stop", 8)]


def test_retry_after_holds_back_every_request(send, server):
    busy = error(429, "slow down", {"retry-after": "0.6"})
    replies = {("q0", 1): busy, ("q1", 1): [0.3, *reply()]}
    send(3, lambda body, attempt: replies.get((prompt_of(body), attempt), reply()), concurrency=2)
    refused = next(request.time for request in server.requests if prompt_of(request.body) == "q0")
    assert [request.time - refused >= 0.6 for request in server.requests] == [False, False, True, True]


def test_each_way_to_ask_for_a_wait():
    assert parse_retry_after({"retry-after-ms": "250", "retry-after": "9"}, "") == 0.25
    assert parse_retry_after({"retry-after": formatdate(time.time() + 90, usegmt=True)}, "") == pytest.approx(90, abs=5)
    assert parse_retry_after({}, '{"error": {"details": [{"retryDelay": "7s"}]}}') == 7
    assert parse_retry_after({"retry-after": "soon"}, "") is None


def test_a_rejected_cap_parameter_is_switched_once(send, server, log):
    def script(body, _):
        if "max_tokens" in body:
            return error(400, "Use another.", code="unsupported_parameter", param="max_tokens")
        return error(422, "Unknown field: stream_options") if "stream_options" in body else reply()

    assert send(3, script, max_tokens=20, concurrency=1, retries=0).complete
    assert [request.body.get("max_completion_tokens") for request in server.requests] == [None, 20, 20, 20, 20]
    assert [row["max_tokens"] for row in rows(log)] == [20] * 3


def test_a_cap_that_the_server_ignores_is_reported(send, capsys):
    send(1, lambda *_: reply(tokens=99), max_tokens=20)
    assert "exceeded the cap in 1 response, with up to 99" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        (error(401, "Who are you?"), "Who are you.*No key was sent"),
        (error(400, "API key not valid"), "--api-key-env"),
        (error(404, "The model `m` does not exist"), "does not exist. Check --model"),
        (error(400, "Model Not Exist"), "Check --model"),
        (Unstreamed(404, {"detail": "Not Found"}), "ends in /v1"),
        (Unstreamed(200, "<html>", {"content-type": "text/html"}), "a web page.*ends in /v1"),
        (error(429, "Pay up", code="insufficient_quota"), "out of credit"),
        (error(429, "Tomorrow", {"retry-after": "86400"}), "86,400 seconds"),
        (error(400, "Only 1 is allowed", param="temperature"), "Change that setting"),
    ],
)
def test_a_fault_that_every_request_would_meet_stops_at_once(send, server, log, answer, advice):
    with pytest.raises(InputError, match=advice):
        send(50, lambda *_: answer, concurrency=2)
    assert len(server.requests) <= 2 and not log.exists()


def test_a_server_that_is_gone_or_always_fails_stops_the_run(send, server, log):
    with pytest.raises(InputError, match="10 requests in a row"):
        send(50, lambda *_: error(400, "odd"), concurrency=1)
    assert len(rows(log)) == 10
    assert send(50, lambda *_: reply(), temperature=1).complete  # error rows bind no settings
    assert len(rows(log)) == 50
    server.shutdown()
    server.server_close()
    with pytest.raises(InputError, match="that the server is running"):
        send(1, name="late")


def test_open_streams_finish_when_the_credit_runs_out(send, log):
    with pytest.raises(InputError, match="keeps 1 response"):
        send(9, lambda body, _: [0.4, *reply()] if prompt_of(body) == "q0" else error(402, "no"), concurrency=2)
    assert keys(log) == [("base", "i0", 0)]


def command(server, log, count):
    source = log.with_name("tasks.jsonl")
    source.write_text("".join(json.dumps(task) + "\n" for task in tasks(count)))
    return [COMMAND, "run", source, "--model", "m", "--base-url", server.url, "-o", log, "--concurrency", "4"]


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGKILL, -9), (signal.SIGINT, 130)])
def test_the_same_command_resumes_after_a_signal(server, log, stop, code):
    server.script = lambda body, _: reply() if int(prompt_of(body)[1:]) < 12 else [chunk(content="ha"), STALL]
    process = subprocess.Popen(command(server, log, 30), stderr=subprocess.PIPE, text=True)
    while len(server.requests) < 16 and process.poll() is None:
        time.sleep(0.01)
    process.send_signal(stop)
    said = process.communicate(timeout=30)[1]
    assert (process.returncode, len(rows(log))) == (code, 12) and "Traceback" not in said

    log.write_bytes(log.read_bytes() + log.read_bytes()[:60])  # as if the signal had come in mid-line
    server.script = lambda *_: reply()
    subprocess.run(command(server, log, 30), check=True)
    assert keys(log) == sorted(("base", f"i{n}", 0) for n in range(30))
    assert {prompt for prompt, tries in server.tries.items() if tries > 1} == {"q12", "q13", "q14", "q15"}


def test_the_command_passes_its_options_and_exits_1_on_failures(cli, server, log):
    server.script = lambda *_: error(400, "odd")
    options = ["--extra", 'kwargs={"think": false}', "--extra", "tier=flex", "--extra", "bias=-1.5"]
    options += ["--map", "item=workload", "--system", "- Be brief.", "--temperature", "-1", "--name", '["a"]']
    assert cli(*command(server, log, 1)[1:], *options)[0] == 1
    body = server.requests[0].body
    assert body.items() >= {"kwargs": {"think": False}, "tier": "flex", "bias": -1.5, "temperature": -1}.items()
    assert body["messages"][0] == {"role": "system", "content": "- Be brief."}
    assert keys(log) == [('["a"]', "1", 0)]


def test_an_extra_that_is_not_json_is_refused_and_not_repeated(cli, server, log):
    code, _, message = cli(*command(server, log, 1)[1:], "--extra", f"api_key={{{KEY}")
    assert code == 2 and "api_key: the value is not JSON" in message and KEY not in message


def test_a_log_torn_at_any_byte_keeps_its_whole_rows(send, log):
    send([{"prompt": "é1"}, {"prompt": "é2"}])
    whole = log.read_bytes()
    for size in range(len(whole) + 1):
        log.write_bytes(whole[:size])
        with open_log(log) as opened:
            opened.prepare("base", set())
        assert log.read_bytes() == whole[: whole[: size + 1].rfind(b"\n") + 1]


@pytest.mark.parametrize(
    "change",
    [{"max_tokens": 9}, {"model": "n"}, {"system": "s"}, {"extra": {"seed": 1}}, {"guard": True}]
    + [{"source": [{"item": "i0", "prompt": "other", "gold": "4"}]}],
)
def test_other_settings_are_not_mixed_into_a_run(send, server, log, change):
    send(1)
    before = log.read_bytes()
    with pytest.raises(InputError, match="other settings.*--name"):
        send(**change)
    assert log.read_bytes() == before and len(server.requests) == 1


def test_a_run_resumes_with_more_items_and_samples_after_a_move(send, log):
    send(2)
    moved = log.rename(log.with_name("moved.jsonl"))
    with ScriptedServer() as restarted:
        send(3, samples=2, output=moved, base_url=restarted.url)
    assert len(restarted.requests) == 4
    assert keys(moved) == [("base", f"i{n}", sample) for n in range(3) for sample in range(2)]


@pytest.mark.parametrize(
    "content", [b"notes", b'{"prompt": "q"}\n', b"\xff\x00", b'{"thinkcost_log":1,"ru\n{}\n', b'{"thinkcost_log": 2}\n']
)
def test_a_file_that_is_not_a_run_log_is_not_touched(send, server, log, content):
    log.write_bytes(content)
    with pytest.raises(InputError, match="another -o"):
        send(1)
    assert log.read_bytes() == content and not server.requests and list(log.parent.iterdir()) == [log]


def test_two_processes_cannot_write_one_log(server, log):
    with open_log(log):
        second = subprocess.run(command(server, log, 1), capture_output=True, text=True)
    assert second.returncode == 2 and "another run is writing" in second.stderr and not server.requests


def test_the_token_limit_holds_with_many_streams_and_across_a_resume(send, server):
    options = {"max_tokens": 100, "concurrency": 16}
    result = send(40, lambda *_: [0.02, *reply(tokens=60)], token_limit=500, **options)
    assert (result.tokens, result.unsent) == (420, 33)  # one more could have reached 520
    assert send(40, token_limit=500, **options).finished == len(server.requests) == 7
    assert send(40, token_limit=5000, **options).complete


@pytest.mark.parametrize("field", ["content", "reasoning_content"])
def test_the_guard_ends_a_loop_which_counts_as_cut_and_looping(send, log, field):
    loop = [chunk(**{field: "Wait, let me check that once more. "})] * 1000 + [STALL]
    send(2, lambda body, _: loop if prompt_of(body) == "q0" else reply(), guard=True, max_tokens=9000, timeout=20)
    table = thinkcost.load(log).sort("item")
    assert table.select("finish_reason", "outcome", "looping", "tokens_estimated").rows() == [
        ("loop_guard", "cut", True, True),
        ("stop", "correct", False, False),
    ]
    assert 0 < table["tokens"][0] < 3000
    send(log, lambda *_: reply(), only_cut=True, name="retry")
    assert rows(log)[-1]["retry_cap"] == 9000


@pytest.mark.parametrize("ids", [True, False])
def test_only_cut_sends_the_cut_items_and_says_whose_they_are(send, server, log, ids):
    source = [task if ids else {"question": task["prompt"], "answer": "4"} for task in tasks(4)]
    cut = reply("Well, first", 50, "length")
    send(source, lambda body, _: cut if prompt_of(body) in ("q1", "q3") else reply(), max_tokens=50, samples=2)
    with pytest.raises(InputError, match="Give a --name"):
        send(log, only_cut=True, name="base", output=log.with_name("other.jsonl"))
    server.tries.clear()
    for _ in range(2):
        send(log, lambda *_: reply(), only_cut=True, name="retry", max_tokens=200)
    assert server.tries == {"q1": 1, "q3": 1}
    items = {row["prompt"]: row["item"] for row in rows(log)[:8]}
    assert sorted((r["prompt"], r["item"], r["gold"], r["retry_of"], r["retry_cap"]) for r in rows(log)[8:]) == [
        (prompt, items[prompt], "4", "base", 50) for prompt in ("q1", "q3")
    ]
    with pytest.raises(InputError, match="--from-run: 'base', 'retry'"):
        send(log, only_cut=True, name="third")
    assert send(log, only_cut=True, name="third", from_run="retry").finished == 0
    with pytest.raises(InputError, match="runs differ in max_tokens.*--from-run"):
        send(log, name="fourth")
    assert send(log, name="fourth", max_tokens=9).finished == 4


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"source": [{"prompt": "a"}, {"prompt": " "}]}, "row 2: there is no prompt"),
        ({"source": [{"item": 1, "prompt": "a"}, {"item": 1, "prompt": "b"}]}, "another prompt"),
        ({"source": [{"prompt": "a", "gold": "x"}, {"prompt": "a", "gold": "y"}]}, "another gold"),
        ({"extra": {"n": 4}}, "use --samples"),
        ({"temperature": float("nan")}, "plain JSON"),
        ({"concurrency": 0}, "--concurrency"),
        ({"token_limit": 5, "max_tokens": 9}, "at least --max-tokens"),
        ({"token_limit": 5}, "needs --max-tokens"),
        ({"base_url": "localhost:8000"}, "--base-url"),
        ({"api_key_env": KEY}, "^((?!sk-).)*$"),
    ],
)
def test_bad_input_is_refused_before_any_request(send, server, log, options, cause):
    with pytest.raises(InputError, match=cause):
        send(**options)
    assert not server.requests and not log.exists()


def test_a_rerun_of_a_log_says_which_settings_changed(send, log, capsys):
    send(1, system="Be brief.", max_tokens=9)
    send(log, name="again", max_tokens=20)
    assert "Changed from the run 'base': --max-tokens was 9, now 20.\n" in capsys.readouterr().err


def test_the_result_and_the_error_can_be_pickled(send):
    result = send(2)
    assert pickle.loads(pickle.dumps(result)) == result
    with pytest.raises(InputError) as raised:
        send(3, lambda *_: error(401, "no"))
    copy = pickle.loads(pickle.dumps(raised.value))
    assert (type(copy), str(copy)) == (InputError, str(raised.value))


def test_it_works_inside_a_running_event_loop(send):
    async def cell():
        return send(2)

    assert asyncio.run(cell()).finished == 2


@pytest.mark.parametrize(
    ("url", "more", "sent"),
    [
        ("https://api.openai.com/v1", {}, "openai"),
        ("http://api.openai.com/v1", {}, None),
        ("https://api.openai.com.example.org/v1", {}, None),
        ("https://example.org/api.openai.com", {}, None),
        ("https://api.deepseek.com", {}, "deepseek"),
        ("https://api.groq.com/openai/v1", {}, None),
        ("https://example.org/v1", {"OPENAI_BASE_URL": "https://example.org:443/"}, "openai"),
        ("http://example.org/v1", {"OPENAI_BASE_URL": "https://example.org/v1"}, None),
        ("http://localhost:2/v1", {"OPENAI_BASE_URL": "http://localhost:1/v1"}, None),
    ],
)
def test_a_key_is_for_its_own_host(url, more, sent):
    endpoint = Endpoint(url, None, {"OPENAI_API_KEY": "openai", "DEEPSEEK_API_KEY": "deepseek"} | more)
    assert endpoint.authorization == (sent and f"Bearer {sent}")


def test_nothing_of_openais_goes_to_another_host_by_default(send, server, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway: {KEY}\nauthorization: {KEY}")
    send(1)
    send(1, name="asked", api_key_env="OPENAI_API_KEY")
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    send(1, name="usual", base_url=None)
    unasked, asked, usual = ({k for k, v in request.headers.items() if KEY in v} for request in server.requests)
    assert (unasked, asked) == (set(), {"authorization"})
    assert usual == {"authorization", "openai-organization", "openai-project", "x-gateway"}
    assert server.requests[1].headers["authorization"] == f"Bearer {KEY}"


def test_a_redirect_is_not_followed(send, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    with ScriptedServer() as other, pytest.raises(InputError, match="Redirects are not followed"):
        send(1, lambda *_: Unstreamed(307, {}, {"location": f"{other.url}/chat/completions"}), api_key_env="MY_KEY")
    assert not other.requests


@pytest.mark.parametrize("place", ["variable", "login", "query", "path", "extra"])
def test_a_key_reaches_no_log_or_message(send, server, log, monkeypatch, capsys, place):
    monkeypatch.setenv("MY_KEY", KEY)
    options = {
        "variable": {"api_key_env": "MY_KEY"},
        "login": {"base_url": server.url.replace("//", f"//me:{KEY}@")},
        "query": {"base_url": f"{server.url}?code={KEY}"},
        "path": {"base_url": f"{server.url}/{KEY}"},
        "extra": {"extra": {"upstream": {"api_key": KEY}}},
    }[place]
    replies = {"q0": error(500, f"{'x' * 980} {KEY}"), "q1": [{"error": {"message": f"bad:{KEY}"}}]}
    send(3, lambda body, _: replies.get(prompt_of(body), reply(f"I saw {KEY}.")), retries=0, **options)
    with pytest.raises(InputError) as refusal:
        send(4, lambda *_: error(401, f"Bad key {KEY[:9]}****{KEY[-4:]} or {KEY}"), **options)
    assert KEY[:8] not in log.read_text() + str(refusal.value) + "".join(capsys.readouterr())
    assert len(rows(log)) == 3
    assert KEY in str(server.requests[0]) or server.requests[0].headers["authorization"].startswith("Basic ")


def test_a_vote_stops_each_item_when_its_answers_agree_and_resumes(send, server, log, capfd):
    def script(body, attempt):
        if prompt_of(body) == "q2" and attempt == 3:
            return error(400, "no")
        return reply(f"<answer>{attempt}</answer>") if prompt_of(body) == "q1" else reply()

    assert not send(3, script, vote=True, samples=12).complete
    assert [sum(row["item"] == f"i{n}" for row in rows(log)) for n in range(3)] == [3, 12, 3]
    result = send(3, vote=True, samples=12)
    assert result.complete and (result.finished, len(server.requests)) == (18, 19)
    assert {row["item"]: row["voted"] for row in rows(log) if row["voted"]} == {"i0": "4", "i1": "1", "i2": "4"}
    assert "Voted on 3 items, with 18 samples. 2 of the 3 that we could grade are correct." in capfd.readouterr().err
    assert send(3, vote=True, samples=12).complete and len(server.requests) == 19
    assert thinkcost.load(log)["final_answer"].n_unique() == 12
    with pytest.raises(InputError, match="--vote was 12, now not set"):
        send(3, samples=12)
    with pytest.raises(InputError, match="samples that can differ"):
        send(3, vote=True, temperature=0)
