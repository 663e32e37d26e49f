"""`guard` around a sync and an async client, against the scripted server."""

import asyncio
import gzip
import itertools
import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import httpx2
import openai
import pydantic
import pytest
from guard_scripts import (
    ANSWER,
    CHAT,
    KEY,
    RESPONSES,
    ROUND,
    Server,
    answer,
    bare,
    chunks,
    endless,
    guarded,
    loop,
    loop_once,
    read,
    result,
    rows,
    within,
)
from scripted_server import BREAK, Unstreamed, chunk, error, models, reply, response_events, usage, whole_completion

import thinkcost

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(params=[openai.OpenAI, openai.AsyncOpenAI], ids=["sync", "async"])
def kind(request):
    return request.param


@pytest.fixture
def log(tmp_path):
    return tmp_path / "calls.jsonl"


class Sum(pydantic.BaseModel):
    total: int


def tool(arguments, index=0, **fields):
    return {"tool_calls": [{"index": index, "function": {"arguments": arguments}} | fields]}


def of_choice(index, event):
    return event | {"choices": [event["choices"][0] | {"index": index}]}


CALLS = {
    "create": lambda client: client.chat.completions.create(**CHAT),
    "parse": lambda client: client.chat.completions.parse(**CHAT, response_format=Sum),
    "stream=True": lambda client: read(client.chat.completions.create(**CHAT, stream=True)),
    "stream()": lambda client: within(client.chat.completions.stream(**CHAT), lambda s: s.get_final_completion()),
    "with_options": lambda client: client.with_options(timeout=9).chat.completions.create(**CHAT),
    "streaming response": lambda c: within(
        c.chat.completions.with_streaming_response.create(**CHAT), lambda r: r.parse()
    ),
    "responses": lambda client: client.responses.create(**RESPONSES),
    "responses.parse": lambda client: client.responses.parse(**RESPONSES, text_format=Sum),
    "responses stream=True": lambda client: read(client.responses.create(**RESPONSES, stream=True)),
    "responses.stream()": lambda client: within(client.responses.stream(**RESPONSES), lambda s: s.get_final_response()),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
async def test_a_good_reply_is_the_bare_clients(kind, call, log):
    with Server(lambda body, _: answer(body, text='{"total": 4}')) as server:
        expected = await result(call(bare(server, kind)))
        for on_loop in ("retry", "watch"):
            got = await result(call(guarded(server, kind, on_loop=on_loop, log=log)))
            assert got == expected and type(got) is type(expected)
    assert server.requests[2].body == server.requests[0].body  # watching changes no request
    assert rows(log, "answer", "tokens", "tokens_estimated") == [('{"total": 4}', 7, False)] * 2


async def test_the_client_is_a_copy_of_the_same_class(kind):
    with Server(answer) as server:
        server.models = models(m="me")
        client = bare(server, kind)
        before = dict(vars(client))
        copy = thinkcost.guard(client)
        assert type(copy) is kind and copy is not client and vars(client) == before
        await result(client.chat.completions.create(**CHAT))
        assert "stream" not in server.requests[0].body
        assert (await read(copy.models.list()))[0].id == "m"
        await within(copy, lambda _: None)
        assert copy.is_closed()


async def test_a_raw_response_has_the_servers_headers_and_json(kind):
    def handle(request):
        events = "".join(f"data: {json.dumps(event)}\n\n" for event in reply())
        headers = {"x-request-id": "7", "content-type": "text/event-stream", "content-encoding": "gzip"}
        return httpx2.Response(200, headers=headers, content=gzip.compress(events.encode()))

    http = (httpx2.Client if kind is openai.OpenAI else httpx2.AsyncClient)(transport=httpx2.MockTransport(handle))
    client = thinkcost.guard(kind(api_key=KEY, base_url="http://127.0.0.1/v1", http_client=http))
    raw = await result(client.chat.completions.with_raw_response.create(**CHAT))
    assert json.loads(raw.text) == whole_completion(content=ANSWER)
    assert raw.parse()._request_id == "7" and raw.elapsed.total_seconds() > 0
    assert len(await read(client.chat.completions.create(**CHAT, stream=True))) == 5


def test_azure_an_old_httpx_client_and_a_second_guard():
    with Server(loop) as server:
        thinkcost.LoopGuard()
        azure = openai.AzureOpenAI(azure_endpoint=server.url, api_key=KEY, api_version="1")
        for client in azure, bare(server, http_client=httpx.Client()), guarded(server, retries=5):
            client = thinkcost.guard(client, on_loop="stop")
            assert client.chat.completions.create(**CHAT).choices[0].finish_reason == "loop_guard"
            assert (
                list(client.chat.completions.create(**CHAT, stream=True))[-1].choices[0].finish_reason == "loop_guard"
            )
        assert len(server.requests) == 6 and server.all_closed()


@pytest.mark.parametrize(
    "delta",
    [
        lambda text: {"reasoning_content": text},
        lambda text: {"reasoning": text, "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": text}]},
        lambda text: {"content": [{"type": "thinking", "thinking": [{"type": "text", "text": text}]}]},
        lambda text: {"content": text},
        tool,
    ],
    ids=["reasoning", "OpenRouter", "Mistral", "content", "arguments"],
)
async def test_a_chat_loop_is_stopped(kind, delta, caplog):
    with Server(lambda *_: chunks(endless(), delta)) as server:
        completion = await result(guarded(server, kind, on_loop="stop").chat.completions.create(**CHAT))
        assert completion.choices[0].finish_reason == "loop_guard" and ROUND * 3 in completion.to_json(warnings=False)
        assert len(server.requests) == 1 and server.all_closed()
    assert "found a loop in a reply of m; stopped it" in caplog.text


@pytest.mark.parametrize("part", ["reasoning_text", "output_text", "function_call_arguments"])
async def test_a_responses_loop_is_stopped(kind, part):
    with Server(lambda *_: response_events(endless(), part)) as server:
        client = guarded(server, kind, on_loop="stop")
        whole = await result(client.responses.create(**RESPONSES))
        assert (whole.status, whole.incomplete_details.reason) == ("incomplete", "loop_guard")
        assert whole.output[0].status == "incomplete" and ROUND * 3 in whole.to_json()
        *_, before, last = await read(client.responses.create(**RESPONSES, stream=True))
        assert (last.type, last.sequence_number) == ("response.incomplete", before.sequence_number + 1)
        assert last.response == whole
        manager = client.responses.stream(**RESPONSES, return_incomplete=True)
        assert (await within(manager, lambda stream: stream.get_final_response())).status == "incomplete"
        assert server.all_closed()


async def test_a_loop_is_retried(kind, log):
    with Server(loop_once) as server:
        client = guarded(server, kind, log=log)
        assert (await result(client.chat.completions.create(**CHAT))).choices[0].message.content == ANSWER
        assert (await result(client.responses.create(model="m", input="other"))).output_text == ANSWER
        assert server.all_closed()
    assert server.requests[0].body == server.requests[1].body
    assert rows(log, "guard_try", "abandoned", "tokens_estimated") == [(1, True, True), (2, False, False)] * 2


@pytest.mark.parametrize("retries", [0, 3])
async def test_retries_are_bounded(kind, retries):
    with Server(loop) as server:
        completion = await result(guarded(server, kind, retries=retries).chat.completions.create(**CHAT))
        assert completion.choices[0].finish_reason == "loop_guard" and len(server.requests) == retries + 1


def test_a_call_with_side_effects_is_not_retried():
    ran = {"type": "response.output_item.done", "output_index": 1, "item": {"type": "mcp_call", "id": "x"}}

    def script(body, _):
        return response_events(itertools.chain([ran] if body["input"] == "tool" else [], endless()), "reasoning_text")

    with Server(script) as server:
        assert guarded(server).responses.create(model="m", input="tool").status == "incomplete"
        assert guarded(server).responses.create(**RESPONSES, conversation="c").status == "incomplete"
        assert len(server.requests) == 2


async def test_a_stream_is_stopped_and_never_replayed(kind, log):
    with Server(loop) as server:
        client = guarded(server, kind, on_loop="retry", log=log)
        *body, last = await read(client.chat.completions.create(**CHAT, stream=True))
        assert (last.id, last.choices[0].finish_reason) == ("c", "loop_guard")
        assert rows(log, "trace") == [("".join(each.choices[0].delta.reasoning_content for each in body),)]
        assert (await CALLS["stream()"](client)).choices[0].finish_reason == "loop_guard"
        assert len(server.requests) == 2 and server.all_closed()


async def test_parsing_a_stopped_reply_fails_as_at_the_cap(kind):
    with Server(
        lambda *_: chunks(itertools.chain(['{"total": 4, "why": "'], endless()), lambda t: {"content": t})
    ) as s:
        client = guarded(s, kind, on_loop="stop")
        for call in CALLS["parse"], lambda c: within(c.chat.completions.stream(**CHAT, response_format=Sum), read):
            with pytest.raises(openai.LengthFinishReasonError) as raised:
                await result(call(client))
            assert raised.value.completion.choices[0].finish_reason == "loop_guard"
        assert s.all_closed()


@pytest.mark.parametrize("name", ["create", "stream=True", "responses", "responses stream=True"])
async def test_watching_only_warns(kind, name, log, caplog):
    with Server(lambda body, _: answer(body, text=ROUND * 2000)) as server:
        call = CALLS[name]
        assert await result(call(guarded(server, kind, on_loop="watch", log=log))) == await result(call(bare(server)))
    assert rows(log, "guard_saw_loop", "tokens") == [(True, 7)] and "did not stop it" in caplog.text


@pytest.mark.parametrize("both_loop", [False, True])
def test_a_looping_choice_does_not_cut_a_good_one(both_loop, log):
    def script(*_):
        for number, piece in enumerate(endless()):
            yield from chunks([piece])
            if both_loop or number < 300:
                yield of_choice(1, chunk(reasoning_content=ROUND if both_loop else f"{hash(str(number))} "))
            elif number == 300:
                yield of_choice(1, chunk("stop", content=ANSWER))

    with Server(script) as server:
        completion = guarded(server, retries=1, log=log).chat.completions.create(**CHAT, n=2)
        reasons = ["loop_guard", "loop_guard" if both_loop else "stop"]
        assert [choice.finish_reason for choice in completion.choices] == reasons
        assert len(server.requests) == 1 + both_loop
    assert [reason for (reason,) in rows(log, "finish_reason")] == reasons * (1 + both_loop)


def test_chunks_are_put_together_as_the_server_would():
    def scored(token):
        event = chunk(role="assistant", content=token) | {"obfuscation": "xy"}
        event["choices"][0]["logprobs"] = {"content": [{"token": token, "logprob": float("-inf")}], "refusal": None}
        return event

    first = {"id": "a", "type": "function", "function": {"name": "f", "arguments": ""}}
    second = {"id": "b", "type": "function", "function": {"name": "g", "arguments": "{}"}}
    events = [
        chunk() | {"id": "", "model": "", "choices": []},
        b": a comment\n\ndata: ping\n\n",
        *map(scored, ["\ud83d", "\ude00"]),
        *(chunk(**delta) for delta in (tool("", **first), tool("[1,", id="a"), tool("2]"), tool("", **second))),
        chunk("tool_calls"),
        usage(7),
    ]
    with Server(lambda *_: events) as server:
        got = guarded(server).chat.completions.create(**CHAT).to_dict()
    assert [each["logprob"] for each in got["choices"][0].pop("logprobs")["content"]] == [float("-inf")] * 2
    calls = [first | {"function": {"name": "f", "arguments": "[1,2]"}}, second]
    assert got == whole_completion(finish="tool_calls", content="😀", tool_calls=calls)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_the_stop_does_not_depend_on_how_the_network_splits_the_stream(line_end):
    data = f"data: {json.dumps(chunk(reasoning_content=ROUND))}{line_end * 2}".encode() * 300
    with Server(lambda body, _: map(bytes, itertools.batched(data, body["seed"], strict=False))) as server:
        create = guarded(server).chat.completions.create
        streams = [list(create(**CHAT, stream=True, seed=size)) for size in (len(data), 1000, 7, 1)]
    assert streams[0][-1].choices[0].finish_reason == "loop_guard" and streams == streams[:1] * 4


@pytest.mark.parametrize("name", ["create", "stream=True", "responses", "responses stream=True"])
async def test_a_broken_stream_is_a_connection_error(kind, name, log):
    def script(body, _):
        return response_events(["Half a reply", BREAK]) if "input" in body else [chunk(content="Half a reply"), BREAK]

    with Server(script) as server, pytest.raises(openai.APIConnectionError):
        await result(CALLS[name](guarded(server, kind, log=log)))
    assert len(server.requests) == 1
    assert rows(log, "finish_reason", "answer", "tokens", "tokens_estimated") == [("error", "Half a reply", 3, True)]


async def test_the_sdk_still_retries_failures(kind, log):
    failures = [[chunk(content="Half"), BREAK], error(429, "slow down", {"retry-after-ms": 1})]
    with Server(lambda body, attempt: failures[attempt - 1] if attempt < 3 else answer(body)) as server:
        client = guarded(server, kind, log=log).with_options(max_retries=2)
        assert (await result(client.chat.completions.create(**CHAT))).choices[0].message.content == ANSWER
    assert rows(log, "error") == [("RemoteProtocolError",), ("HTTP 429",), (None,)]


@pytest.mark.parametrize(
    ("steps", "raised"),
    [
        (error(401, "no"), openai.AuthenticationError),
        (error(400, "no"), openai.BadRequestError),
        ([chunk(content="a"), {"error": {"message": "no"}}], openai.InternalServerError),
        ([{"error": {"message": "no", "code": 429}}], openai.RateLimitError),
    ],
)
async def test_errors_keep_their_class(kind, steps, raised, log):
    with Server(lambda *_: steps) as server, pytest.raises(raised, match="no"):
        await result(guarded(server, kind, log=log).chat.completions.create(**CHAT))
    assert rows(log, "finish_reason") == [("error",)]


async def test_the_timeout_still_limits_the_whole_reply(kind, log):
    with Server(lambda *_: itertools.cycle([chunk(), 0.01])) as server:
        with pytest.raises(openai.APITimeoutError):
            await result(guarded(server, kind, log=log).chat.completions.create(**CHAT, timeout=0.2))
        assert server.all_closed()
    assert rows(log, "error") == [("ReadTimeout",)]


@pytest.mark.parametrize(
    "streamed",
    [
        error(400, "Your organization must be verified to stream this model."),
        Unstreamed(200, whole_completion(content=ANSWER)),
        Unstreamed(200, b"<html>", {"content-type": "text/html"}),
        [chunk(content="no finish reason")],
        [chunk(content="a"), {"choices": [7]}, chunk("stop")],
        [chunk(content="a"), b'data: {"choices": [\n\n', chunk("stop")],
        [chunk(tool_calls=[7]), chunk("stop")],
    ],
    ids=["refused", "ignored", "no events", "no end", "odd choice", "half JSON", "odd tool call"],
)
async def test_a_server_that_streams_badly_gets_the_callers_own_request(kind, streamed, log):
    with Server(lambda body, _: streamed if body.get("stream") else answer(body)) as server:
        completion = await result(guarded(server, kind, log=log).chat.completions.create(**CHAT))
    assert completion.to_dict() == whole_completion(content=ANSWER) and rows(log, "tokens")[-1] == (7,)


async def test_odd_chunks_reach_a_stream_as_they_are_and_do_not_blind_the_guard(kind):
    odd = [{"choices": [7]}, {"choices": None}, chunk(content=5), chunk() | {"choices": [{"delta": None}]}, {}]
    with Server(lambda body, _: itertools.chain(odd, loop(body))) as server:
        got = await read(guarded(server, kind).chat.completions.create(**CHAT, stream=True))
    assert [each.to_dict(warnings=False) for each in got[:5]] == odd
    assert got[-1].choices[0].finish_reason == "loop_guard"


def test_background_audio_and_signed_calls_are_sent_as_they_are():
    with Server(answer) as server:
        client = guarded(server)
        client.responses.create(**RESPONSES, background=True)
        client.chat.completions.create(**CHAT, modalities=["text", "audio"])
        client.chat.completions.create(**CHAT, extra_headers={"Authorization": "AWS4-HMAC-SHA256 x"})
    assert ["stream" in request.body for request in server.requests] == [False] * 3


@pytest.mark.parametrize("name", ["create", "stream=True", "stream()", "responses", "responses.stream()"])
async def test_cancelling_closes_the_connection(name, log):
    def script(body, _):
        pieces = itertools.chain(["A beginning."], itertools.cycle([0.01, b": waiting\n\n"]))
        return response_events(pieces, "reasoning_text") if "input" in body else chunks(pieces)

    with Server(script) as server:
        task = asyncio.create_task(CALLS[name](guarded(server, openai.AsyncOpenAI, log=log)))
        while not server.open:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.3)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert server.all_closed()  # this blocks the event loop, so no finalizer can have helped
    assert rows(log, "finish_reason", "trace", "tokens_estimated") == [("cancelled", "A beginning.", True)]


async def test_leaving_a_stream_closes_the_connection(kind, log):
    with Server(loop) as server:
        stream = await result(
            guarded(server, kind, on_loop="watch", log=log).chat.completions.create(**CHAT, stream=True)
        )
        await within(stream, next if kind is openai.OpenAI else anext)
        assert server.all_closed()
    assert rows(log, "finish_reason") == [("cancelled",)]


async def test_an_async_stream_gives_its_connection_back():
    with Server(answer) as server:
        client, addresses = guarded(server, openai.AsyncOpenAI), set()
        for _ in range(3):
            stream = await client.chat.completions.create(**CHAT, stream=True)
            addresses.add(stream.response.extensions["network_stream"].get_extra_info("client_addr"))
            await read(stream)
    assert len(addresses) == 1


@pytest.mark.parametrize("stream", [False, True])
async def test_64_streams_at_once(kind, stream, log):
    def script(body, attempt):
        while len(server.requests) < 64:  # all are open before any goes on
            yield 0.05
        text = body["messages"][0]["content"]
        yield from loop(body) if int(text) % 2 and attempt == 1 else answer(body, text=text)

    async def ask(number):
        got = await result(create(model="m", messages=[{"role": "user", "content": str(number)}], stream=stream))
        if not stream:
            return got.choices[0].message.content
        choices = [choice for each in await read(got) for choice in each.choices]
        return "".join(choice.delta.content or "" for choice in choices) or choices[-1].finish_reason

    with Server(script) as server, ThreadPoolExecutor(64) as threads:
        create = guarded(server, kind, log=log).chat.completions.create
        if kind is openai.OpenAI:
            answers = list(threads.map(lambda number: asyncio.run(ask(number)), range(64)))
        else:
            answers = await asyncio.gather(*map(ask, range(64)))
        assert server.all_closed()
    assert answers == ["loop_guard" if stream and number % 2 else str(number) for number in range(64)]
    assert len(rows(log)) == len(server.requests) == (64 if stream else 96)


@pytest.mark.parametrize("settings", [{"on_loop": "ignore"}, {"retries": -1}, {"retries": 1.5}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(thinkcost.InputError, match=next(iter(settings))):
        thinkcost.guard(openai.OpenAI(api_key=KEY, base_url="http://127.0.0.1/v1"), **settings)
    with pytest.raises(thinkcost.InputError, match="not str"):
        thinkcost.guard("client")
