"""No value of an unknown request field reaches a log or a message."""

import json
import shutil
from pathlib import Path

import pytest
from running import log as log
from running import rows
from running import send as send
from running import server as server
from scripted_server import chunk, error, prompt_of, reply
from simulated import write_lines

import thinkcost
from thinkcost.errors import InputError

KEY = "hf_Zq81xWv7Lm0Pa4Tn6Rb2Yc9Kd"
EXTRAS = [
    {"hf_token": KEY},
    {"aws_secret_access_key": KEY},
    {"litellm_key": KEY},
    {"seed": KEY},
    {"x": [{"y": {"z": f"Bearer {KEY}"}}]},
    {"headers": {KEY: True, "again": KEY}},
    {"chat_template_kwargs": {"enable_thinking": True, "x": KEY}},
    {"tools": [{"type": "mcp", "headers": {"Authorization": KEY}}]},
    {"logit_bias": {"x": KEY}},
]


@pytest.mark.parametrize("in_task", [False, True])
@pytest.mark.parametrize("extra", EXTRAS)
def test_a_secret_is_sent_but_not_shown(send, server, log, capsys, extra, in_task):
    own = extra if in_task and "seed" not in extra else {}
    source = [{"custom_id": n, "body": {"messages": [{"role": "user", "content": f"q{n}"}]} | own} for n in range(3)]
    options = {"extra": {} if own else extra, "retries": 0}
    call = chunk(tool_calls=[{"index": 0, "function": {"name": "f", "arguments": KEY}}])
    replies = {"q0": error(500, f"got {extra}, or {KEY[:12]}...{KEY[-9:]}"), "q1": [call, *reply(f"I saw {KEY}.")]}
    send(source, lambda body, _: replies.get(prompt_of(body), reply()), **options)
    with pytest.raises(InputError, match="other settings") as refusal:
        send(source, **options | {"extra": json.loads(json.dumps(extra).replace(KEY, KEY + "2"))})
    shown = log.read_text() + str(refusal.value) + "".join(capsys.readouterr())
    assert KEY[3:11] not in shown and KEY[-8:] not in shown
    assert server.requests[0].body.items() >= extra.items()
    assert send(source, lambda *_: reply(), **options).complete and len(server.requests) == 4


def test_short_secrets_and_numbers_are_hidden_too(send, log):
    send(1, lambda body, _: error(500, json.dumps(body)), extra={"pin": 98761234, "word": 'ö"zq'}, retries=0)
    assert "98761234" not in log.read_text() and "zq" not in log.read_text()


def test_harmless_settings_stay_readable(send, log):
    extra = {"top_p": 0.9, "stop": "x", "chat_template_kwargs": {"enable_thinking": False}, "new_switch": True}
    extra |= {"reasoning": {"effort": "low"}, "tool_choice": "none", "logit_bias": {"5": -100}}
    send(1, extra=extra)
    assert rows(log)[0]["settings"]["extra"] == extra


def test_a_hash_cannot_be_made_from_the_log_alone_and_another_machine_can_resume(send, log, monkeypatch, capsys):
    send(1, extra={"pin": 1234})
    with pytest.raises(InputError, match=r"--extra pin was '\[hidden"):
        send(1, extra={"pin": 1235})
    monkeypatch.setenv("XDG_STATE_HOME", str(log.with_name("elsewhere")))
    assert send(2, extra={"pin": 1234}).complete
    assert "Not compared with the log, which hid it with another key: --extra pin." in capsys.readouterr().err
    first, second = (row["settings"]["extra"]["pin"].partition(":")[2] for row in rows(log))
    assert first != second
    assert (log.with_name("elsewhere") / "thinkcost/hash-key").stat().st_mode & 0o077 == 0
    with pytest.raises(InputError, match="now not set"):
        send(2)


def test_a_hidden_value_must_be_given_again_for_a_rerun(send, server, log):
    send([{"custom_id": 1, "body": {"messages": [{"role": "user", "content": "q"}], "user": "me"}}], extra={"key": KEY})
    with pytest.raises(InputError, match="--extra key.*--ignore key"):
        send(log, name="again")
    with pytest.raises(InputError, match="'user'.*--ignore user"):
        send(log, name="again", extra={"key": KEY})
    send(log, name="again", extra={"key": KEY, "user": "me"})
    assert server.requests[0].body == server.requests[1].body


OLD = {"name": "log-1", "model": "simulated", "max_tokens": 64, "guard": True}
OLD_TASKS = [{"item": name, "prompt": name, "gold": "4", "workload": 1} for name in "abcd"]
STORED = Path(__file__).parent / "stored/log-1.jsonl"


def test_a_stored_log_resumes(send, server, log):
    shutil.copy(STORED, log)
    assert send(OLD_TASKS, **OLD).complete and server.tries == {"d": 1}
    assert thinkcost.load(log)["outcome"].to_list() == ["correct", "cut", "cut", "correct"]


def test_an_old_log_with_a_secret_in_clear_resumes_and_does_not_spread_it(send, server, log, capsys):
    extra = {"hf_token": KEY, "upstream": {"api_key": "[hidden]"}}
    write_lines(log, [row | {"settings": row["settings"] | {"extra": extra}} for row in rows(STORED)])
    extra = extra | {"upstream": {"api_key": "sk-1"}}
    with pytest.raises(InputError, match="--extra hf_token was") as changed:
        send(OLD_TASKS, **OLD, extra=extra | {"hf_token": "other"})
    with pytest.raises(InputError, match="not taken from a log") as rerun:
        send(log, name="again")
    assert send(OLD_TASKS, **OLD, extra=extra).complete and len(server.requests) == 1
    send(log, name="again", ignore=["settings"])
    assert KEY not in f"{changed.value} {rerun.value} {rows(log)[3:]} {capsys.readouterr()} {server.requests[1:]}"
