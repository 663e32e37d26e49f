import json
from datetime import UTC, datetime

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


def logged_reasoning(table):
    """Without our estimates from traces. A count that several choices share is an estimate too, but it was logged."""
    shared = pl.col("tokens_estimated") & (pl.col("trace_kind") == "hidden")
    return table.filter(~pl.col("reasoning_estimated") | shared)["reasoning_tokens"].drop_nulls()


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
        reasoning = logged_reasoning(table)
        if expected["path"] == "vllm_responses.jsonl":  # it logs 0 beside a trace, which is then estimated
            expected["reasoning_tokens"] = None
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
        {"metadata": {"tokens": 3}},
        {"type": "text", "text": "4"},
        {"content": "4", "usage_metadata": {"output_tokens": 3}},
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
        {"choices": [{"delta": {}, "finish_reason": "stop"}]},
        {"id": "a", "choices": [], "usage": usage(1, 2, 3)},
        {"id": "", "object": "", "choices": [], "prompt_filter_results": []},
        {"type": "response.output_text.delta", "delta": "4"},
        {"type": "message_delta", "delta": {}, "usage": {}, "context_management": None, "id": "a"},
        {"type": "text", "text": "4", "snapshot": "It is 4"},
        {"messageStop": {"stopReason": "end_turn"}},
        {"metadata": {"usage": {"outputTokens": 9}}},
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
    assert (len(table), table["tokens"].sum(), logged_reasoning(table).sum()) == (44, 1736 + 7189, 624 + 5592)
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


def test_anthropics_fallback_counts_once():
    steps = [
        {"type": "message", "model": "first", "output_tokens": 0},
        {"type": "fallback_message", "model": "m", "output_tokens": 264},
    ]
    body = {"type": "message", "model": "m", "content": [], "usage": {"output_tokens": 264, "iterations": steps}}
    assert one(body).tokens == one({"type": "message_stop", "message": body}).tokens == 264


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ([{"type": "shell_call", "call_id": "a"}, {"type": "function_call", "call_id": "b"}], (2, "tool_calls")),
        ([{"type": "mcp_approval_request"}], (1, "tool_calls")),
        ([{"type": "tool_search_call", "execution": "client"}], (1, "tool_calls")),
        ([{"type": "tool_search_call", "execution": "server"}], (0, "completed")),
        ([{"type": "shell_call", "call_id": "a"}, {"type": "shell_call_output", "call_id": "a"}], (0, "completed")),
    ],
)
def test_responses_end_in_a_tool_call_unless_the_server_ran_it(output, expected):
    body = {"object": "response", "status": "completed", "output": output}
    assert fields(one(body), "tool_calls finish_reason") == expected


def bedrock(*content, **counts):
    return {"output": {"message": {"content": content}}, "stopReason": "end_turn", "usage": counts}


def test_bedrock_text_with_citations():
    assert one(bedrock({"text": "It is "}, {"citationsContent": {"content": [{"text": "4"}]}})).answer == "It is 4"


def span(attributes, **more):
    return {"spanId": "a", "attributes": attributes} | more


def generation(counts, **more):
    return {"type": "GENERATION", "usageDetails": counts} | more


@pytest.mark.parametrize("kind", [int, str])
def test_cache_counts_are_inside_the_input_and_counts_may_be_text(kind):
    output, read, written, rest, whole = map(kind, (50, 60, 30, 10, 100))
    details = {"cached_tokens": read, "cache_write_tokens": written}
    apart = {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
    vercel = {"ai.usage.cachedInputTokens": read, "ai.usage.inputTokenDetails.cacheWriteTokens": written}
    of_responses = {"input_tokens": whole, "output_tokens": output, "input_tokens_details": details}
    bodies = [
        chat(usage=usage(whole, output, kind(150), prompt_tokens_details=details)),
        {"object": "response", "status": "completed", "usage": of_responses},
        {"type": "message", "content": [], "usage": {"input_tokens": rest, "output_tokens": output} | apart},
        bedrock(inputTokens=rest, outputTokens=output, cacheReadInputTokens=read, cacheWriteInputTokens=written),
        span({"gen_ai.usage.input_tokens": whole, "gen_ai.usage.output_tokens": output} | vercel),
        generation({"input": rest, "output": output} | apart),
        generation({"input": rest, "output": output, "input_cache_read": read, "input_cache_creation": written}),
    ]
    names = "tokens input_tokens cached_tokens cache_write_tokens"
    assert [fields(one(body), names) for body in bodies] == [(50, 100, 60, 30)] * len(bodies)


def test_every_way_to_write_the_time():
    moment, used = datetime(2026, 1, 2, tzinfo=UTC), {"gen_ai.usage.output_tokens": 9}
    seconds = int(moment.timestamp())
    bodies = [
        chat() | {"created": seconds},
        gemini("4", 9, "STOP") | {"createTime": "2026-01-02T00:00:00Z"},
        span(used, startTime=[seconds, 0]),
        span(used, startTimeUnixNano=f"{seconds}000000000"),
        span(used, start_time="2026-01-02T00:00:00.000000Z"),
    ]
    assert thinkcost.load(bodies)["time"].to_list() == [moment] * 5


@pytest.mark.parametrize(
    ("more", "tokens"),
    [
        ({"metadata": {"attributes": {"gen_ai.usage.output_tokens": "50", "ai.usage.totalTokens": "60"}}}, 50),
        ({"output": chat(usage=usage(10, 50, 60, 40))}, 50),
        ({}, 90),
    ],
)
def test_langfuse_reasoning_is_apart_unless_the_original_counts_say_not(more, tokens):
    counts = {"input": 10, "output": 50, "output_reasoning_tokens": 40, "total": 100}
    assert one(generation(counts, **more)).tokens == tokens


TWO_MESSAGES = {f"llm.output_messages.{number}.message.content": text for number, text in enumerate("45")}
TWO_CHOICES = {"choices": [{"message": {"content": text}} for text in "45"]}


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({"output.value": json.dumps(TWO_CHOICES)}, [("4", 30), ("5", 30)]),
        (TWO_MESSAGES | {"llm.invocation_parameters": '{"n": 2}'}, [("4", 30), ("5", 30)]),
        (TWO_MESSAGES, [("5", 60)]),  # the items of one reply
    ],
)
def test_choices_in_a_span(attributes, expected):
    responses = parse_body(span(attributes | {"llm.token_count.completion": 60}))
    assert [fields(each, "answer tokens") for each in responses] == expected


def test_choices_in_a_langfuse_generation():
    responses = parse_body(generation({"output": 60}, output=TWO_CHOICES))
    assert [fields(each, "answer tokens") for each in responses] == [("4", 30), ("5", 30)]


# Streams and copies


def gemini(text, tokens, finish=None, **more):
    candidates = [{"content": {"parts": [{"text": text}]}, "finishReason": finish}] if text else None
    counts = {"promptTokenCount": 10, "candidatesTokenCount": tokens}
    return {"candidates": candidates, "modelVersion": "m", "usageMetadata": counts} | more


def legacy(text, finish=None, **more):
    choices = [{"text": text, "finish_reason": finish}] if text else []
    return {"object": "text_completion", "model": "m", "choices": choices} | more


def ollama(text, tokens=None):
    end = {"done_reason": "stop", "eval_count": tokens} if tokens else {}
    return {"model": "m", "created_at": "now", "response": text, "done": bool(tokens)} | end


def polled(status, **more):
    output = [{"type": "message", "content": "4"}] if status == "completed" else []
    return {"object": "response", "model": "m", "status": status, "output": output} | more


LONG_PIECE = "A piece that is longer than a token or two. "
STREAMS = {
    "gemini": lambda id: [gemini("It ", 5), gemini("is ", 20), gemini("4", 50, "STOP")],
    "gemini with ids": lambda id: [gemini("It is", 5, responseId=id), gemini("4", 50, "STOP", responseId=id)],
    "gemini, usage last": lambda id: [gemini("4", None, "STOP", responseId=id), gemini("", 50, responseId=id)],
    "legacy": lambda id: [legacy("It", id=id), legacy("4", "stop", id=id), legacy("", id=id, usage=usage(1, 50, 51))],
    "ollama": lambda id: [ollama("It"), ollama(LONG_PIECE), ollama(LONG_PIECE), ollama("", 50)],
    "polled": lambda id: [polled("queued", id=id), polled("completed", id=id, usage={"output_tokens": 50})],
}


@pytest.mark.parametrize("ids", ["abc", "aaa"])
@pytest.mark.parametrize("name", STREAMS)
def test_a_stream_is_one_response_with_its_final_usage(name, ids):
    table = thinkcost.load([record for each in ids for record in STREAMS[name](each)])
    assert table["tokens", "outcome"].rows() == [(50, "ungraded")] * 3


def test_streams_may_be_interleaved_and_break_off():
    first, second = STREAMS["gemini with ids"]("a"), [gemini("It", used, responseId="b") for used in (7, 8)]
    table = thinkcost.load([first[0], second[0], first[1], second[1]])
    assert table["tokens", "outcome"].rows() == [(50, "ungraded"), (8, "cut")]


def test_the_last_piece_of_a_stream_is_not_graded():
    rows = [{"response": each, "gold": "14"} for each in (gemini("\\boxed{1", 5), gemini("4", 9, "STOP"))]
    assert thinkcost.load(rows)["outcome"].to_list() == ["ungraded"]


def test_whole_replies_without_an_end_are_not_a_stream():
    assert len(thinkcost.load([gemini("4", tokens) for tokens in (10, 20, 30)])) == 3
    table = thinkcost.load([ollama(LONG_PIECE), ollama(LONG_PIECE), ollama("4", 9), ollama(LONG_PIECE)])
    assert table["outcome"].to_list() == ["cut", "cut", "ungraded", "cut"]


def answered(id, tokens=9, choices=1):
    body = chat(usage=usage(1, tokens, 1 + tokens))
    return body | {"id": id, "choices": body["choices"] * choices}


@pytest.mark.parametrize(
    ("bodies", "responses"),
    [
        ([answered("a"), answered("b"), answered("a")], 2),
        ([answered("a", 8, 2), answered("b"), answered("a", 8, 2)], 3),
        ([answered("mock")] * 3, 3),
        ([answered("mock", 8, 2)] * 2, 4),
        ([answered("a"), answered("a"), answered("a", 5), answered("b")], 4),
    ],
)
def test_a_repeated_id_counts_once_unless_ids_are_reused(bodies, responses):
    assert len(thinkcost.load(bodies)) == responses


def test_a_response_in_two_files_counts_once(tmp_path):
    for name, ids in ("monday", "ab"), ("tuesday", "bc"):
        (tmp_path / f"{name}.jsonl").write_text("\n".join(json.dumps(answered(each, ord(each))) for each in ids))
    assert thinkcost.load(tmp_path)["tokens"].to_list() == [97, 98, 99]
