"""A task is sent as it stands, or refused before any request."""

import base64
import json

import polars as pl
import pytest
from running import log as log
from running import rows
from running import send as send
from running import server as server
from scripted_server import chunk, models, prompt_of, reply, usage
from simulated import write_lines

import thinkcost
from thinkcost.errors import InputError

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(40))
ENCODED = base64.b64encode(PNG).decode()
IMAGE = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{ENCODED}"}}
SCHEMA = {"type": "object", "properties": {"query": {"type": "string", "description": "What to look for. " * 9}}}
FUNCTION = {"name": "search", "description": "Search the web for a text. " * 9, "parameters": SCHEMA}
TOOL = {"type": "function", "function": FUNCTION}
CALL = {"id": "c1", "type": "function", "function": {"name": "search", "arguments": '{"query":"x"}'}}
CITIES = ["Rome", "Paris", "Oslo"]
ASKED = "Capital?\n\nA. Rome\nB. Paris\nC. Oslo\n\nGive the letter of the right choice as <answer>letter</answer>."


def say(role, content):
    return {"role": role, "content": content}


def text(words):
    return {"type": "text", "text": words}


def sent(server):
    usual = ("model", "stream", "stream_options")
    return [{key: value for key, value in each.body.items() if key not in usual} for each in server.requests]


def batch_line(**body):
    return {"custom_id": "r1", "method": "POST", "url": "/v1/chat/completions", "body": {"model": "other"} | body}


Q = [say("user", "q")]
CHAT = [say("system", "Be brief."), say("user", "Hi"), say("assistant", "Hello"), say("user", "q")]
SEEN = [say("user", [IMAGE, text("q")])]
RESULT = say("tool", "found") | {"tool_call_id": "c1"}
USED_TOOL = [*Q, say("assistant", None) | {"tool_calls": [CALL]}, RESULT]
INSPECTS_CALL = {"id": "c1", "function": "search", "arguments": {"query": "x"}, "type": "function"}
FIELDS = {"tools": [TOOL], "tool_choice": "required", "response_format": {"type": "json_object"}, "max_tokens": 30}
REQUESTS = {
    "system": ({"prompt": "q", "system": "Be brief."}, {"messages": [CHAT[0], *Q]}),
    "system_prompt": ({"question": "q", "system_prompt": "Be brief."}, {"messages": [CHAT[0], *Q]}),
    "conversation": ({"messages": CHAT}, {"messages": CHAT}),
    "with its reply": ({"messages": [*CHAT, say("assistant", "4")]}, {"messages": CHAT}),
    "prefill": ({"prompt": [*Q, say("assistant", "So")]}, {"messages": [*Q, say("assistant", "So")]}),
    "sharegpt": ({"messages": [{"from": "human", "value": "q"}, {"from": "gpt", "value": "4"}]}, {"messages": Q}),
    "inspect": ({"id": 1, "input": [each | {"source": "input"} for each in CHAT], "target": "4"}, {"messages": CHAT}),
    "tool turns": ({"messages": USED_TOOL, "tools": [TOOL]}, {"messages": USED_TOOL, "tools": [TOOL]}),
    "inspect's tool turns": (
        {"input": [*Q, {"role": "assistant", "tool_calls": [INSPECTS_CALL]}, RESULT]},
        {"messages": USED_TOOL},
    ),
    "fields": ({"prompt": "q"} | FIELDS, {"messages": Q} | FIELDS),
    "bare function": ({"prompt": "q", "tools": [FUNCTION]}, {"messages": Q, "tools": [TOOL]}),
    "other names": (
        {"prompt": "q", "max_new_tokens": 9, "temperature": 0, "stop_sequences": ["x"], "seed": 3, "n": 8},
        {"messages": Q, "max_tokens": 9, "temperature": 0, "stop": ["x"]},
    ),
    "bare request": ({"model": "x", "messages": Q, "seed": 3}, {"messages": Q, "seed": 3}),
    "batch": (batch_line(messages=CHAT, seed=3, stream=False, **FIELDS), {"messages": CHAT, "seed": 3} | FIELDS),
    "anthropic's batch": (
        {
            "custom_id": "r1",
            "params": {
                "system": "Be brief.",
                "messages": [
                    say("user", [{"type": "image", "source": {"type": "base64", "data": ENCODED}}, text("q")])
                ],
                "tools": [{"name": "search", "description": FUNCTION["description"], "input_schema": SCHEMA}],
                "tool_choice": {"type": "any"},
            },
        },
        {"messages": [CHAT[0], *SEEN], "tools": [TOOL], "tool_choice": "required"},
    ),
    "image part": ({"messages": SEEN}, {"messages": SEEN}),
    "parts with no role": ({"prompt": SEEN[0]["content"]}, {"messages": SEEN}),
    "inspect's image": ({"input": [say("user", [{"type": "image", "image": "a.png"}, text("q")])]}, {"messages": SEEN}),
    "image file": ({"question": "q", "image": "a.png"}, {"messages": SEEN}),
    "image in base64": ({"question": "q", "image_1": ENCODED, "image_2": None}, {"messages": SEEN}),
    "place for an image": (
        {"prompt": [say("user", [text("q"), {"type": "image"}])], "images": ["a.png"]},
        {"messages": [say("user", [text("q"), IMAGE])]},
    ),
    "choices": ({"question": "Capital?", "choices": CITIES, "answer": 1}, {"messages": [say("user", ASKED)]}),
    "context in the prompt": ({"prompt": "Sky. Why?", "context": "Sky."}, {"messages": [say("user", "Sky. Why?")]}),
}


@pytest.mark.parametrize("form", ["jsonl", "parquet"])
@pytest.mark.parametrize("case", REQUESTS)
def test_a_task_is_sent_whole_and_its_log_sends_it_again(send, server, log, case, form):
    task, expected = REQUESTS[case]
    log.with_name("a.png").write_bytes(PNG)
    source = write_lines(log.with_name("tasks.jsonl"), [task])
    if form == "parquet":
        pl.read_ndjson(source).write_parquet(source := source.with_suffix(".parquet"))
    for _ in range(2):
        send(source, lambda *_: reply("Well", 50, "length"))
    log.with_name("a.png").unlink()
    send(log, name="retry", only_cut=True)
    assert sent(server) == [expected] * 2
    assert thinkcost.load(log).select("run", "outcome", "tokens").rows() == [("base", "cut", 50), ("retry", "cut", 50)]


def test_a_frame_gives_image_bytes_and_no_keys_of_other_rows(send, server):
    tools = [[{"name": "f", "parameters": {"properties": {name: {"type": "string"}}}}] for name in "ab"]
    send(
        pl.DataFrame({"question": ["q", "r"], "image": [{"bytes": PNG, "path": None}] * 2, "tools": tools}),
        concurrency=1,
    )
    assert sent(server)[0] == {"messages": SEEN, "tools": [{"type": "function", "function": tools[0][0]}]}


@pytest.mark.parametrize("inputs", [["a", "b", CHAT], ["a", CHAT, Q]])
def test_one_column_may_hold_texts_and_conversations(send, server, inputs):
    send([{"input": each, "target": "4"} for each in inputs], concurrency=1)
    assert [each["messages"] for each in sent(server)] == [
        [say("user", each)] if len(str(each)) == 1 else each for each in inputs
    ]


def test_real_harness_logs_keep_their_requests(send, server, data):
    send(data / "harness/inspect/epochs")
    assert {(each["messages"][0]["role"], each["max_tokens"]) for each in sent(server)} == {("system", 2048)}
    with pytest.raises(InputError, match="an agent's episode"):
        send(data / "agents/inspect", name="agent")


def test_a_csv_file_gives_typed_fields(send, server, log):
    task = {
        "question": "Capital?",
        "choices": str(CITIES),
        "answer": "1",
        "max_tokens": "30",
        "tools": json.dumps([TOOL]),
    }
    pl.DataFrame([task]).write_csv(source := log.with_name("tasks.csv"))
    send(source)
    assert sent(server) == [{"messages": [say("user", ASKED)], "max_tokens": 30, "tools": [TOOL]}]
    assert rows(log)[0]["gold"] == "B"


@pytest.mark.parametrize(
    "columns",
    [
        {"choices": CITIES, "answer": 1},
        {"choices": CITIES, "target": "b"},
        {"choices": CITIES, "answer": "Paris"},
        {"options": CITIES, "answer": "B", "answer_index": 1},
        {"endings": CITIES, "label": "1"},
        {"choices": {"text": CITIES, "label": ["A", "B", "C"]}, "answerKey": "B"},
        {"choices": {"text": CITIES, "label": ["1", "2", "3"]}, "answerKey": "2"},
        {"choices": [{"label": a, "text": b} for a, b in zip("ABC", CITIES, strict=True)], "answerKey": "B"},
        {"options": dict(zip("ABC", CITIES, strict=True)), "answer": "Paris", "answer_idx": "B"},
        {"options": ["A)Rome", "B)Paris", "C)Oslo"], "gold": "B"},
        dict(zip("ABC", CITIES, strict=True)) | {"answer": "B"},
        dict(zip(["option_a", "option_b", "option_c"], CITIES, strict=True)) | {"answer": 1},
        {"question": ASKED, "choices": CITIES, "answer": 1},
    ],
)
def test_choices_are_lettered_and_graded(send, server, log, columns):
    send([{"question": "Capital?"} | columns], lambda *_: reply("<answer>B</answer>"))
    assert prompt_of(server.requests[0].body) == ASKED
    assert thinkcost.load(log).select("gold", "outcome").rows() == [("B", "correct")]


@pytest.mark.parametrize(
    ("golds", "letters"),
    [
        ([1, 2], "BC"),
        ([1, 3], "AC"),
        (["1", "2"], "AB"),
        (["0", "2"], "AC"),
        ([0, "B"], "AB"),
        ([["A", "C"]], ["A, C"]),
    ],
)
def test_the_whole_file_decides_what_a_number_means(send, log, golds, letters):
    send(
        [{"question": f"q{n}", "choices": ["1", "2", "3"], "gold": gold} for n, gold in enumerate(golds)], concurrency=1
    )
    assert [row["gold"] for row in rows(log)] == list(letters)


def test_a_gold_answer_that_could_be_a_label_or_a_text_is_refused(send, log):
    task = {"question": "Which blood group?", "choices": ["O", "A", "B", "AB"]}
    with pytest.raises(InputError, match="labels or their texts"):
        send([task | {"answer": "A"}])
    send([task | {"answer": "(B)"}])
    assert [row["gold"] for row in rows(log)] == ["B"]


def test_columns_named_answer_a_and_answer_b_are_choices(send, server):
    send([{"question": "Capital?", "answerA": "Paris", "answerB": "Rome", "gold": "A"}])
    assert "A. Paris\nB. Rome" in sent(server)[0]["messages"][0]["content"]


def test_one_question_with_other_choices_or_images_is_another_item(send, log):
    source = [{"question": "Which?", "choices": choices, "answer": 0} for choices in (CITIES, CITIES[::-1])]
    source += [{"question": "Which?", "image_url": f"https://example.org/{n}.png"} for n in range(2)]
    assert send(source[:1]).finished == 1
    assert send(source).finished == len({row["item"] for row in rows(log)}) == len(rows(log)) == 4


def test_columns_with_other_names_can_be_mapped(send, server):
    task = {"q": "Capital?", "alts": CITIES, "rules": "Be brief.", "photo": ENCODED}
    send([task], map={"prompt": "q", "choices": "alts", "system": "rules", "image": "photo"})
    assert sent(server) == [{"messages": [CHAT[0], say("user", [IMAGE, text(ASKED)])]}]
    with pytest.raises(InputError, match="no column 'alt'"):
        send([task], map={"prompt": "q", "choices": "alt"})


@pytest.mark.parametrize(
    ("column", "value"),
    [
        ("files", {"a.txt": "x"}),
        ("sandbox", "docker"),
        ("audio", {"path": "a.wav"}),
        ("context", "The sky is blue."),
        ("Incorrect Answer 1", "5"),
        ("sampling_params", {"top_p": 0.5}),
        ("thinking_budget", 100),
        ("figure", "a.png"),
        ("image", "missing.png"),
        ("image", __file__),
        ("choices", "a or b"),
        ("tools", ["search"]),
        ("max_tokens", "many"),
        ("max_tokens", 0),
        ("messages", CHAT),
    ],
)
def test_what_cannot_be_sent_is_refused_with_its_column_and_a_fix(send, server, log, column, value):
    source = [{"prompt": "a"}, {"prompt": "b"}, {"prompt": "c", column: value}]
    with pytest.raises(InputError, match=f"row 3: column '{column}' .*--ignore '?{column}"):
        send(source)
    assert not server.requests and not log.exists()
    send(source, ignore=[column], concurrency=1)
    assert sent(server)[-1] == {"messages": [say("user", "c")]}


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        (batch_line(messages=Q, n=4), "'body.n'.*--samples"),
        (batch_line(input="q") | {"url": "/v1/responses"}, "'url' names another API"),
        (
            {"messages": [say("user", [text("q"), {"type": "document"}])]},
            "'messages' has a part of the type 'document'",
        ),
        ({"messages": [say("user", [text("q"), {"type": "image"}])]}, "places for 1 images, but the row has 0"),
        ({"messages": [say("narrator", "q")]}, "unknown role 'narrator'"),
        ({"messages": CHAT, "system": "Be long."}, "'system' differs"),
        ({"instruction": "Translate this.", "input": "Bonjour"}, "'input' is not in the prompt"),
        ({"request": {"messages": Q, "api_key": "x"}}, "'request.api_key'"),
        ({"prompt": "q", "choices": CITIES, "answer": 7}, "'7' is none of the choices.*--map gold"),
    ],
)
def test_other_refusals(send, server, task, cause):
    with pytest.raises(InputError, match=cause):
        send([task])
    assert not server.requests


def test_an_option_wins_and_the_command_says_so(send, server, log, capsys):
    source = [batch_line(messages=CHAT, max_tokens=30, temperature=1, top_p=0.5, seed=1)]
    send(source, system="Be long.", max_tokens=9, temperature=0, extra={"top_p": 0.9})
    messages = [say("system", "Be long."), *CHAT[1:]]
    assert sent(server) == [{"messages": messages, "max_tokens": 9, "temperature": 0, "top_p": 0.9, "seed": 1}]
    said = capsys.readouterr().err
    assert all(f"{name} in 1 task" in said for name in ("max_tokens", "temperature", "top_p", "model", "system"))
    assert rows(log)[0]["max_tokens"] == 9


def test_each_task_has_its_own_cap_in_one_run(send, server, log):
    server.models = models(m="vllm")
    source = [{"prompt": f"q{cap}", "max_tokens": cap, "temperature": cap / 100} for cap in (20, 40)]
    with pytest.raises(InputError, match="its own max_tokens.*--thinking-budget must be below"):
        send(source, thinking_budget=30)
    send(source, thinking_budget=10, token_limit=100)
    assert [(each["max_tokens"], each["thinking_token_budget"]) for each in sent(server)] == [(20, 10), (40, 10)]
    assert thinkcost.load(log).select("run", "max_tokens").rows() == [("base", 20), ("base", 40)]


def test_a_log_is_sent_again_with_its_settings(send, server, log):
    server.models = models(m="vllm")
    send(1, system="Be brief.", temperature=0.5, max_tokens=50, thinking_budget=9, extra={"top_k": 5})
    send(log, name="same")
    send(log, name="other", from_run="base", max_tokens=99, ignore=["top_k", "temperature"])
    send(log, name="bare", from_run="base", ignore=["settings"])
    first, same, other, bare = sent(server)
    assert same == first and bare == {"messages": [say("user", "q0")]}
    assert other == {"messages": first["messages"], "max_tokens": 99, "thinking_token_budget": 9}


@pytest.mark.parametrize("ids", [{"id": "a"}, {}])
@pytest.mark.parametrize(
    "change",
    [
        {"choices": CITIES[::-1]},
        {"system": "s"},
        {"tools": [TOOL]},
        {"max_tokens": 9},
        {"image": ENCODED},
        {"answer": 0},
    ],
)
def test_a_resume_notices_a_changed_task(send, server, ids, change):
    task = ids | {"question": "q", "choices": CITIES, "answer": 1, "max_tokens": 5}
    send([task])
    with pytest.raises(InputError, match="differed in its"):
        send([task | change])
    assert len(server.requests) == 1


def test_a_resume_compares_only_what_is_sent(send, server, log):
    send([{"prompt": "q"}], max_tokens=9, system="Be brief.")
    assert send([{"prompt": "q", "max_tokens": 5}], max_tokens=9, system="Be brief.").complete
    send(log, name="again", ignore=["settings"])  # as an earlier release did
    assert send(log, name="again", samples=2).complete
    assert sent(server)[1:] == [{"messages": Q}] * 2


def part(index, arguments, **first):
    function = {"arguments": arguments} | ({"name": "search"} if first else {})
    return chunk(tool_calls=[{"index": index, "function": function} | first])


@pytest.mark.parametrize(
    "steps",
    [
        [part(0, "", id="a"), part(1, '{"q":', id="b"), part(0, '{"q":1}'), part(1, "2}"), chunk("tool_calls")],
        [part(0, '{"q":1}', id="a"), part(0, '{"q":2}', id="b"), chunk("stop")],
    ],
)
def test_tool_calls_are_logged_and_read(send, log, steps):
    source = [{"prompt": f"q{n}", "tools": [TOOL]} for n in range(2)]
    send(source, lambda body, _: [*steps, usage(20)] if prompt_of(body) == "q1" else reply(), concurrency=1)
    assert rows(log)[1]["action"] == 'search {"q":1}\nsearch {"q":2}'
    table = thinkcost.load(log).select("tool_calls", "finish_reason", "tokens", "outcome")
    assert table.rows() == [(0, "stop", 7, "ungraded"), (2, "tool_calls", 20, "ungraded")]
    assert thinkcost.analyze(log).to_dict()["runs"][0]["responses"] == 2


def test_a_batchs_output_is_sent_as_its_input_says(send, server, log):
    (folder := log.with_name("batch")).mkdir()
    write_lines(folder / "input.jsonl", [batch_line(messages=CHAT, **FIELDS)])
    body = {"choices": [{"message": {"content": "a"}, "finish_reason": "length"}], "usage": usage(30)["usage"]}
    output = write_lines(folder / "output.jsonl", [{"custom_id": "r1", "response": {"body": body}}])
    send(output, only_cut=True, max_tokens=60)
    assert sent(server) == [{"messages": CHAT} | FIELDS | {"max_tokens": 60}]


def test_an_inspect_log_is_sent_as_inspect_sent_it(send, server, log):
    messages = [CHAT[0], say("user", [{"type": "image", "image": "attachment://1"}, text("q")])]
    output = {"choices": [{"message": say("assistant", "4"), "stop_reason": "stop"}]}
    sample = {"id": 1, "input": "raw", "choices": CITIES, "target": "B", "messages": messages, "output": output}
    sample["attachments"] = {"1": IMAGE["image_url"]["url"]}
    header = {"eval": {"task": "t", "model": "x"}, "plan": {"config": {"max_tokens": 30, "max_connections": 4}}}
    send(write_lines(log.with_name("inspect.json"), [header | {"samples": [sample]}]))
    assert sent(server) == [{"messages": [CHAT[0], *SEEN], "max_tokens": 30}]
