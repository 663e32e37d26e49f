import json

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletion
from openai.types.responses import Response as SdkResponse
from readings import parse_body

import thinkcost
from thinkcost.read.providers.messages import prompt_text


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def recorded(data, name, line):
    return lines(data / "providers" / f"{name}.jsonl")[line - 1]


def one(body):
    (response,) = parse_body(body)
    return response


def fields(response, names):
    return tuple(getattr(response, name) for name in names.split())


def chat(message=None, usage=None, model="m", **choice):
    choice = {"message": message or {"content": "4"}, "finish_reason": "stop"} | choice
    return {"model": model, "choices": [choice], "usage": usage}


def usage(prompt, completion, total, reasoning=None, **more):
    counts = {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": total}
    return counts | {"completion_tokens_details": {"reasoning_tokens": reasoning}} | more


def test_every_recorded_file_gives_its_expected_totals(data):
    for expected in json.loads((data / "providers" / "expected.json").read_text()):
        parsed = [each for body in lines(data / "providers" / expected["path"]) for each in parse_body(body)]
        responses = [each for each in parsed if each.finish_reason != "error"]
        reasoning = [each.reasoning_tokens for each in responses if each.reasoning_tokens is not None]
        cut = [
            each.finish_reason in ("length", "max_tokens", "MAX_TOKENS")
            or (each.max_tokens is not None and each.tokens == each.max_tokens)
            for each in responses
        ]
        assert expected == {
            "path": expected["path"],
            "responses": len(responses),
            "tokens": sum(each.tokens or 0 for each in responses),
            "reasoning_tokens": sum(reasoning) if reasoning else None,
            "truncated": sum(cut),
        }


def test_every_recorded_file_loads_with_its_expected_totals(data):
    for expected in json.loads((data / "providers" / "expected.json").read_text()):
        table = thinkcost.load(data / "providers" / expected["path"]).filter(pl.col("outcome") != "error")
        if expected["path"] == "no_usage.jsonl":
            assert table["tokens_estimated"].all()
            table = table.with_columns(tokens=0)
        reasoning = table["reasoning_tokens"].drop_nulls()
        assert expected == {
            "path": expected["path"],
            "responses": len(table),
            "tokens": table["tokens"].sum(),
            "reasoning_tokens": reasoning.sum() if len(reasoning) else None,
            "truncated": (table["outcome"] == "cut").sum(),
        }


def test_each_recorded_error_is_one_failed_response(data):
    assert [one(body).finish_reason for body in lines(data / "providers" / "errors.jsonl")] == ["error"] * 39


@pytest.mark.parametrize(
    ("name", "line", "expected"),
    [
        ("openai_chat", 19, {"finish_reason": "refusal"}),
        ("openai_responses", 2, {"finish_reason": "refusal"}),
        ("openai_responses", 5, {"reasoning_hidden": True}),
        ("responses_compatible", 5, {"reasoning_hidden": False}),
        ("openrouter", 30, {"finish_reason": "length"}),
        ("openrouter", 17, {"reasoning_hidden": True}),
        ("anthropic_messages", 5, {"reasoning_hidden": True}),
        ("bedrock_converse", 5, {"reasoning_hidden": True}),
        ("bedrock_converse", 7, {"tokens": 4, "input_tokens": 386 + 2752}),
        ("gemini", 4, {"finish_reason": "MAX_TOKENS"}),
        ("gemini_openai_compat", 1, {"tokens": 34, "tokens_estimated": False, "reasoning_hidden": True}),
        ("mistral", 13, {"tokens": 15, "input_tokens": 386}),
        ("xai_chat", 1, {"tokens": 322, "cost": pytest.approx(0.00016415)}),
        ("no_usage", 1, {"tokens": None, "finish_reason": None}),
        ("langfuse_observations", 3, {"tokens": 99, "reasoning_tokens": 64}),
        ("langfuse_observations", 14, {"finish_reason": "tool_calls", "answer": ""}),
    ],
)
def test_recorded_traps(data, name, line, expected):
    response = one(recorded(data, name, line))
    assert {field: getattr(response, field) for field in expected} == expected


@pytest.mark.parametrize(
    "row",
    [
        {"model": "m", "response": "4", "tokens": 3, "correct": True},
        {"model": "m", "response": "4", "done": True, "tokens": 3, "created_at": "today"},
        {"model": "m", "response": "4", "done": False, "tokens": 3, "created_at": "today"},
        {"question": "?", "choices": ["A", "B"], "model": "m", "usage": {"completion_tokens": 3}},
        {"question": "?", "choices": [{"text": "red"}, {"text": "blue"}], "model": "m"},
        {"choices": {"text": ["red"], "label": ["A"]}},
        {"choices": [], "tokens": 3},
        {"error": "timeout", "tokens": 0},
        {"error": "timeout", "id": 3, "model": "m"},
        {"error": None},
        {"custom_id": "a", "response": "4", "error": None},
        {"custom_id": "a", "response": None, "error": "timeout", "tokens": 0},
        {"type": "message", "content": "4", "tokens": 3},
        {"type": "algebra", "trace_id": "a", "tokens": 3},
        {"candidates": [{"content": "4", "score": 1}]},
        {"candidates": [{"text": "4", "finish_reason": "stop"}]},
        {"attributes": {"colour": "red"}, "parent_id": 3, "tokens": 3},
        {"object": "response", "tokens": 3},
        {"stopReason": "end_turn", "output": "4"},
    ],
)
def test_a_users_row_is_not_claimed(row):
    assert parse_body(row) is None


@pytest.mark.parametrize(
    "record",
    [
        {"object": "chat.completion.chunk", "choices": [], "usage": usage(1, 2, 3)},
        {"choices": [{"delta": {"content": "4"}}]},
        {"type": "content_block_delta", "index": 0, "delta": {"text": "4"}},
        {"type": "response.created", "sequence_number": 0, "response": {"object": "response"}},
        {"model": "m", "created_at": "now", "response": "4", "done": False},
        {"model": "m", "response": "", "done": True, "done_reason": "load"},
        {"type": "SPAN", "traceId": "a"},
        {"spanId": "a", "attributes": {"http.method": "GET"}},
        {"spanId": "a", "attributes": {"gen_ai.operation.name": "invoke_agent", "gen_ai.usage.output_tokens": 9}},
    ],
)
def test_records_that_are_no_response(record):
    assert parse_body(record) == []


@pytest.mark.parametrize(
    "body",
    [
        {"custom_id": "a", "response": None, "error": {"code": "batch_expired"}},
        {"custom_id": "a", "response": {"status_code": 429, "body": {"detail": "slow down"}}, "error": None},
        {"custom_id": "a", "result": {"type": "expired"}},
        {"custom_id": "a", "result": {"type": "errored", "error": {"type": "error"}}},
        {"object": "error", "message": "too long", "code": 400},
        {"object": "chat.completion", "choices": None, "error": {"code": 502}},
        {"object": "response", "status": "cancelled"},
        {"prompt_feedback": {"block_reason": "SAFETY"}, "candidates": None},
        {"type": "GENERATION", "traceId": "a", "level": "ERROR"},
        {"spanId": "a", "status": {"code": 2}, "attributes": {"gen_ai.request.model": "m"}},
        chat(error={"code": 502}),
    ],
)
def test_failures(body):
    assert fields(one(body), "finish_reason tokens") == ("error", None)


@pytest.mark.parametrize(
    ("model", "counts", "expected"),
    [
        ("m", usage(10, 50, 60, 40), (50, 40, False)),
        ("m", usage(10, 10, 60, 40), (50, 40, False)),
        ("m", usage(10, 30, 40, 35), (30, 35, False)),
        ("m", usage(10, 50, None, 40), (50, 40, False)),
        ("grok-4", usage(10, 10, None, 40), (50, 40, False)),
        ("grok-4", usage(10, 50, 60, 40), (50, 40, False)),
        ("m", {"completion_tokens": 50, "reasoning_tokens": 40}, (50, 40, False)),
        ("m", usage(10, 5, 115, cache_read_input_tokens=100), (5, None, False)),
        ("m", usage(10, 5, 155, 40, cache_read_input_tokens=100), (45, 40, False)),
        ("gemini-3", usage(110, 5, 155, prompt_tokens_details={"cached_tokens": 30}), (45, None, False)),
        ("m", usage(10, 5, 55), (45, None, True)),
        ("m", usage(0, 0, 0), (None, None, False)),
    ],
)
def test_reasoning_is_counted_once(model, counts, expected):
    assert fields(one(chat(usage=counts, model=model)), "tokens reasoning_tokens tokens_estimated") == expected


@given(st.lists(st.integers(0, 300), min_size=2, max_size=6), st.integers(1, 10**6))
def test_choices_share_their_usage_by_length(lengths, tokens):
    choices = [{"message": {"content": "x" * length}} for length in lengths]
    responses = parse_body({"choices": choices, "usage": usage(7, tokens, 7 + tokens, cost=1.0)})
    weights = [max(length, 1) for length in lengths]
    assert sum(each.tokens for each in responses) == tokens
    assert sum(each.input_tokens for each in responses) == 7
    assert sum(each.cost for each in responses) == pytest.approx(1)
    for response, weight in zip(responses, weights, strict=True):
        assert response.tokens_estimated
        assert abs(response.tokens - tokens * weight / sum(weights)) <= 1


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ({"content": "4", "reasoning_content": "", "reasoning": "hm"}, ("hm", "4", False)),
        ({"content": None, "reasoning_content": "hm"}, ("hm", "", False)),
        ({"content": "<think>hm</think>4"}, (None, "<think>hm</think>4", False)),
        ({"content": "4"}, (None, "4", True)),
        (
            {"content": [{"type": "thinking", "thinking": [{"text": "hm"}]}, {"type": "text", "text": "4"}]},
            ("hm", "4", False),
        ),
        ({"reasoning": "hm", "reasoning_details": [{"type": "reasoning.text", "text": "hm"}]}, ("hm", "", False)),
        ({"reasoning_details": [{"type": "reasoning.summary", "summary": "hm"}]}, ("hm", "", True)),
    ],
)
def test_chat_texts(message, expected):
    assert fields(one(chat(message, usage(1, 9, 10, 8))), "trace answer reasoning_hidden") == expected


def test_a_cut_outweighs_a_tool_call_and_a_stop_string_is_no_reason():
    assert one(chat({"tool_calls": [{}]}, finish_reason="length")).finish_reason == "length"
    assert one(chat(finish_reason="")).finish_reason is None
    assert one(chat(finish_reason=None, stop_reason="max_tokens")).finish_reason is None


def test_responses_leave_out_commentary():
    said = [{"type": "output_text", "text": "Let me see."}], [{"type": "output_text", "text": "4"}]
    output = [{"type": "message", "phase": "commentary", "content": said[0]}, {"type": "message", "content": said[1]}]
    body = {"object": "response", "status": "incomplete", "incomplete_details": {"reason": "content_filter"}}
    event = {"type": "response.incomplete", "sequence_number": 9, "response": body | {"output": output}}
    assert fields(one(event), "answer finish_reason") == ("4", "content_filter")


@pytest.mark.parametrize(
    ("model", "hidden"), [("claude-3-7-sonnet", False), ("claude-opus-4-6", True), ("MiniMax-M2", False)]
)
def test_only_some_models_summarise_their_thinking(model, hidden):
    body = {"type": "message", "model": model, "content": [{"type": "thinking", "thinking": "hm"}], "usage": {}}
    assert fields(one(body), "trace reasoning_hidden") == ("hm", hidden)


def test_anthropic_compaction_counts_and_another_models_advice_does_not():
    steps = [
        {"type": "compaction", "input_tokens": 900, "output_tokens": 35},
        {"type": "advisor_message", "model": "other", "input_tokens": 50, "output_tokens": 500},
        {"type": "message", "input_tokens": 20, "output_tokens": 10},
    ]
    counts = {"input_tokens": 20, "output_tokens": 10, "iterations": steps}
    body = {"type": "message", "model": "m", "content": [], "stop_reason": "refusal", "usage": counts}
    assert fields(one(body), "tokens last_call_tokens input_tokens finish_reason") == (45, 10, 920, "refusal")


@pytest.mark.parametrize(("total", "tokens"), [(100, 90), (60, 50), (None, 90)])
def test_gemini_thoughts_are_apart_unless_the_total_says_not(total, tokens):
    counts = {"promptTokenCount": 10, "candidatesTokenCount": 50, "thoughtsTokenCount": 40, "totalTokenCount": total}
    assert fields(one({"candidates": [{"finishReason": 7}], "usageMetadata": counts}), "tokens finish_reason") == (
        tokens,
        "OTHER",
    )


def test_the_end_of_an_ollama_stream_is_no_empty_reply():
    body = {"message": {"content": ""}, "done": True, "done_reason": "stop", "eval_count": 300}
    assert fields(one(body), "answer tokens") == (None, 300)


def test_an_otlp_encoded_span():
    reply = [{"role": "assistant", "parts": [{"type": "reasoning", "content": "hm"}, {"type": "text", "content": "4"}]}]
    values = {
        "gen_ai.request.model": {"stringValue": "m"},
        "gen_ai.request.max_tokens": {"intValue": "64"},
        "gen_ai.usage.completion_tokens": {"intValue": "64"},
        "gen_ai.usage.reasoning.output_tokens": {"intValue": 60},
        "gen_ai.response.finish_reasons": {"arrayValue": {"values": [{"stringValue": "length"}]}},
        "gen_ai.output.messages": {"stringValue": json.dumps(reply)},
    }
    span = {"spanId": "a", "attributes": [{"key": key, "value": value} for key, value in values.items()]}
    names = "model max_tokens tokens reasoning_tokens finish_reason trace answer"
    assert fields(one(span), names) == ("m", 64, 64, 60, "length", "hm", "4")


@pytest.mark.parametrize(
    ("output", "answer", "finish"),
    [
        ("4", "4", None),
        ('{"sum": 4}', '{"sum": 4}', None),
        ("[4]", "[4]", None),
        ({"role": "assistant", "content": "4"}, "4", None),
        (json.dumps(chat(finish_reason="length")), "4", "length"),
        (None, None, None),
    ],
)
def test_langfuse_outputs(output, answer, finish):
    counts = {"input": 5, "output": 50, "completion_details.reasoning": 40, "total": 95}
    row = {"type": "GENERATION", "trace_id": "a", "output": output, "usage_details": counts}
    response = one(row | {"model_parameters": {"max_tokens": "50"}})
    assert fields(response, "answer finish_reason tokens reasoning_tokens max_tokens") == (answer, finish, 50, 40, 50)


def test_prompt_text():
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "image_url", "image_url": {}}, {"type": "text", "text": "2+2?"}]},
        {"role": "assistant", "content": "4"},
    ]
    assert prompt_text(messages) == "Be brief.\n\n2+2?"
    assert [prompt_text(each) for each in ("2+2?", [], None, 3)] == ["2+2?", None, None, None]


def test_objects_of_the_openai_sdk(data):
    completions = [ChatCompletion.construct(**body) for body in lines(data / "providers" / "deepseek.jsonl")]
    responses = [SdkResponse.construct(**body) for body in lines(data / "providers" / "openai_responses.jsonl")]
    table = thinkcost.load(completions + responses)
    assert (len(table), table["tokens"].sum(), table["reasoning_tokens"].sum()) == (44, 1736 + 7189, 624 + 5592)
    assert (table["outcome"] == "cut").sum() == 9 + 2


@pytest.mark.parametrize(
    "ids",
    [
        lambda own, parent: {"context": {"trace_id": "0x1", "span_id": own}, "parent_id": parent},
        lambda own, parent: {"spanContext": {"traceId": "1", "spanId": own}, "parentSpanContext": {"spanId": parent}},
        lambda own, parent: {"traceId": "1", "spanId": own, "parentSpanId": parent},
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_call_inside_another_span_counts_once(ids, order):
    calls = [("outer", None, 30), ("first", "outer", 10), ("second", "outer", 20), ("alone", "agent", 7)]
    spans = [ids(own, parent) | {"attributes": {"gen_ai.usage.output_tokens": used}} for own, parent, used in calls]
    assert sorted(thinkcost.load(spans[::order])["tokens"]) == [7, 10, 20]


def test_langfuse_counts_a_generation_inside_another_only_if_it_is_another_call():
    calls = [("chain", None, 30), ("client", "chain", 30), ("caller", None, 5), ("tool", "caller", 8)]
    rows = [
        {"id": own, "parentObservationId": parent, "type": "GENERATION", "usageDetails": {"output": used}}
        for own, parent, used in calls
    ]
    assert thinkcost.load(rows)["row", "tokens"].rows() == [(2, 30), (3, 5), (4, 8)]
