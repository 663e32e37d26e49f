"""`thinkcost run --thinking-budget`. Every request goes to a scripted server on loopback."""

import json
import shutil
from pathlib import Path

import pytest
from scripted_server import ScriptedServer, Unstreamed, chunk, error, models, reply, usage

import thinkcost
from thinkcost.errors import InputError
from thinkcost.experiment import budget_dialects
from thinkcost.experiment.budget_dialects import hosted_dialect

KEY = "sk-test-0123456789abcdefghij"
TASKS = [{"item": name, "prompt": name, "gold": "4", "workload": 1} for name in "abcd"]
USUAL = {"model", "messages", "stream", "stream_options", "max_tokens"}
GEMINI = "generativelanguage.googleapis.com"
ENABLED = {"thinking": {"type": "enabled", "budget_tokens": 2000}}
QWEN = {"enable_thinking": True, "thinking_budget": 2000}


def google(**config):
    return {"extra_body": {"google": {"thinking_config": config}}}


def added(server):
    return {key: value for key, value in server.requests[-1].body.items() if key not in USUAL}


@pytest.fixture
def log(tmp_path):
    return tmp_path / "base.jsonl"


@pytest.fixture
def server():
    with ScriptedServer() as server:
        server.models = models(m="vllm")
        yield server


@pytest.fixture
def send(server, log, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)

    def send(tasks=TASKS[:1], host=None, **options):
        if host:  # only the choice of dialect sees this host
            monkeypatch.setattr(budget_dialects, "hosted_dialect", lambda _, model: hosted_dialect(host, model))
        usual = {"model": "m", "base_url": server.url, "output": log, "thinking_budget": 2000, "retries": 0}
        return thinkcost.run(tasks, **usual | options)

    return send


@pytest.mark.parametrize(
    ("host", "fields"),
    [
        ("api.anthropic.com", ENABLED),
        ("api.fireworks.ai", ENABLED),
        (GEMINI, google(thinking_budget=2000)),
        ("openrouter.ai", {"reasoning": {"max_tokens": 2000}}),
        ("dashscope.aliyuncs.com", QWEN),
        ("dashscope-intl.aliyuncs.com", QWEN),
        ("space.ap-southeast-1.maas.aliyuncs.com", QWEN),
    ],
)
def test_a_hosted_service_is_known_by_its_host(send, server, host, fields):
    send(host=host)
    assert (added(server), server.gets) == (fields, [])


@pytest.mark.parametrize("host", ["api.anthropic.com.example", "myopenrouter.ai", "oss.aliyuncs.com", "localhost"])
def test_a_similar_host_is_not_that_service(host):
    assert hosted_dialect(host, "openrouter.ai/m") is None


@pytest.mark.parametrize(
    ("listing", "fields"),
    [
        (models(m="vllm"), {"thinking_token_budget": 2000}),
        (models(other="vllm", m="sglang"), {"custom_params": {"thinking_budget": 2000}}),
        (models(any_file="llamacpp"), {"thinking_budget_tokens": 2000}),
    ],
)
def test_another_server_is_asked_once(send, server, listing, fields):
    server.models = listing
    assert send(TASKS).complete
    assert (added(server), [get.path for get in server.gets]) == (fields, ["/v1/models"])


@pytest.mark.parametrize(
    ("listing", "advice"),
    [
        (models(m="library"), "--reasoning-effort, or --extra KEY=N"),
        (models(a="vllm", b="sglang"), "--extra"),
        (models(), "--extra"),
        (Unstreamed(200, {"data": [None, 3, {"owned_by": []}]}), "--extra"),
        (Unstreamed(200, [1]), "--extra"),
        (Unstreamed(200, b"{"), "--extra"),
        (Unstreamed(200, b"<html>", {"content-type": "text/html"}), "--extra"),
        (error(404, "Not Found"), "ends in /v1.*--extra"),
        (error(401, "Who are you?"), "No key was sent"),
        (error(503, "Loading model"), "once the server is ready"),
    ],
)
def test_an_unknown_server_gets_no_task(send, server, log, listing, advice):
    server.models = listing
    with pytest.raises(InputError, match=f"cannot send a thinking budget.*{advice}"):
        send()
    assert not server.requests and not log.exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"host": "api.openai.com"}, "cannot send.*--reasoning-effort"),
        ({"host": "api.x.ai"}, "cannot send"),
        ({"host": "openrouter.ai", "model": "openai/gpt-5"}, "cannot send"),
        ({"thinking_budget": 0}, "above 0"),
        ({"thinking_budget": -1}, "above 0"),
        ({"thinking_budget": 1.5}, "whole number"),
        ({"max_tokens": 2000}, "below --max-tokens"),
        ({"host": "api.anthropic.com", "thinking_budget": 1023}, "at least 1,024"),
        ({"host": "openrouter.ai", "model": "anthropic/claude", "thinking_budget": 1023}, "at least 1,024"),
        ({"host": GEMINI, "reasoning_effort": "low"}, "not both"),
        ({"reasoning_effort": "none"}, "turns thinking off"),
        ({"extra": {"chat_template_kwargs": {"enable_thinking": False}}}, "turns thinking off"),
        ({"extra": {"thinking_token_budget": 2000}}, "sets thinking_token_budget"),
        ({"host": GEMINI, "extra": google(thinking_level="low")}, "thinking_level, which clashes"),
        ({"host": "openrouter.ai", "extra": {"reasoning": True}}, "sets reasoning,"),
        ({"host": "api.anthropic.com", "extra": {"thinking": {"type": "adaptive"}}}, "sets thinking.type"),
        ({"host": "dashscope.aliyuncs.com", "extra": {"enable_thinking": False}}, "sets enable_thinking"),
    ],
)
def test_what_cannot_work_is_refused_before_any_task(send, server, log, options, message):
    with pytest.raises(InputError, match=message):
        send(**options)
    assert not server.requests and not log.exists()


def test_extra_fields_beside_the_budget_are_kept_and_recorded_as_given(send, server, log):
    extra = google(include_thoughts=True)
    send(host=GEMINI, extra=extra)
    assert added(server) == google(include_thoughts=True, thinking_budget=2000)
    assert json.loads(log.read_text())["settings"]["extra"] == extra == google(include_thoughts=True)


def test_asking_follows_the_rules_for_keys(send, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_ORG_ID", "org")
    send()
    assert not {"authorization", "openai-organization"} & server.gets[0].headers.keys()
    with ScriptedServer() as other:
        server.models = error(307, "", {"location": f"{other.url}/models?key={KEY}"})
        with pytest.raises(InputError, match="Redirects are not followed") as refusal:
            send(name="second", api_key_env="OPENAI_API_KEY")
    assert server.gets[1].headers["authorization"] == f"Bearer {KEY}"
    assert not other.gets and KEY not in str(refusal.value)


def test_the_budget_is_recorded_and_compared_on_resume(send, server, log):
    send()
    row = json.loads(log.read_text())
    assert (row["thinkcost_log"], row["thinking_budget"], row["settings"]["thinking_budget"]) == (1, 2000, 2000)
    for budget, shown in ((3000, "3000"), (None, "not set")):
        with pytest.raises(InputError, match=f"--thinking-budget was 2000, now {shown}"):
            send(thinking_budget=budget)
    assert send().complete and len(server.gets) == 1  # a finished run asks nothing
    assert send(TASKS).finished == len(server.requests) == 4


def test_an_old_log_resumes_and_takes_a_run_with_a_budget(send, server, log):
    shutil.copy(Path(__file__).with_name("stored") / "log-1.jsonl", log)
    old = {"model": "simulated", "name": "log-1", "max_tokens": 64, "guard": True}
    with pytest.raises(InputError, match="--thinking-budget was not set, now 32"):
        send(TASKS, thinking_budget=32, **old)
    assert send(TASKS, thinking_budget=None, **old).complete
    assert (len(server.requests), server.gets) == (1, [])
    send(name="new")
    assert set(thinkcost.load(log).select("run", "thinking_budget").rows()) == {("log-1", None), ("new", 2000)}


def test_a_server_that_refuses_the_budget_stops_the_run(send, server):
    server.script = lambda *_: error(400, "Budget 2000 is out of range")
    with pytest.raises(InputError, match="Change --thinking-budget"):
        send(TASKS, concurrency=1)
    assert len(server.requests) == 1


def thought(trace, answer, tokens, reasoning=None):
    counts = {} if reasoning is None else {"completion_tokens_details": {"reasoning_tokens": reasoning}}
    return [chunk(reasoning_content=trace), chunk(content=answer), chunk("stop"), usage(tokens, **counts)]


@pytest.mark.parametrize(
    ("steps", "exceeded"),
    [
        (thought("so", "4", 510, reasoning=500), True),
        (thought("so " * 500, "4", 510), True),
        (thought("so " * 500, "4", 510, reasoning=0), True),
        (reply(f"<think>{'so ' * 500}</think>4", 510), True),
        (reply("4", 510), True),
        (thought("so", "4", 900, reasoning=110), False),
        (thought("so " * 100, "and " * 800, 900), False),
        (reply("and " * 800, 1100), False),
    ],
)
def test_reasoning_far_over_the_budget_is_reported(send, server, capfd, steps, exceeded):
    server.script = lambda *_: steps
    send(thinking_budget=100)
    assert ("exceeded the thinking budget in 1 response" in " ".join(capfd.readouterr().err.split())) == exceeded


def test_the_command_line_and_the_report(cli, server, log, tmp_path):
    (tasks := tmp_path / "tasks.jsonl").write_text("\n".join(map(json.dumps, TASKS)))
    server.script = lambda *_: thought("Let me see", "<answer>4</answer>", 510, reasoning=500)
    command = ["run", tasks, "--model", "m", "--base-url", server.url, "--thinking-budget", 500, "-o", log]
    code, _, notes = cli(*command)
    assert code == 0 and "vLLM gets the thinking budget as thinking_token_budget" in notes
    assert "the thinking budget of 500 tokens" in cli("report", log, "--format", "json")[1]
    server.models = models(m="library")
    assert cli(*command, "--name", "second")[0] == 2
