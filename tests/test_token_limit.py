"""The token limit, at servers whose cap does not bound a response."""

import pytest
from running import log as log
from running import rows
from running import send as send
from running import server as server
from scripted_server import BREAK, STALL, chunk, prompt_of, reply, usage

import thinkcost
from thinkcost.errors import InputError
from thinkcost.experiment.run_settings import Settings
from thinkcost.experiment.token_limit import check_limit

LIMIT = {"max_tokens": 100, "token_limit": 1000}
APART = usage(5, total_tokens=5015, completion_tokens_details={"reasoning_tokens": 5000})
HIDDEN = [0.05, chunk(content="4"), chunk("stop"), APART]


def thinking(tokens):
    return [chunk(reasoning_content=f"{n % 10} ") for n in range(tokens)]


@pytest.mark.parametrize("model", ["grok-4", "x-ai/grok-3-mini", "grok-code-fast-1"])
def test_xai_is_refused_before_any_request(send, server, log, model):
    with pytest.raises(InputError, match="cannot be kept.*xAI"):
        send(8, model=model, **LIMIT)
    assert not server.requests and not log.exists()
    assert send(1, model=model, max_tokens=100).complete


def test_xai_is_known_by_its_host_and_has_models_that_do_not_reason():
    with pytest.raises(InputError, match="cannot be kept"):
        check_limit(1000, "api.x.ai", [Settings("latest", 100)])
    check_limit(1000, "api.x.ai", [Settings("grok-4-fast-non-reasoning", 100), Settings("grok-3", 100)])


def test_hidden_reasoning_past_the_cap_costs_one_response(send, server, capsys):
    result = send(8, lambda *_: HIDDEN, **LIMIT)
    assert (len(server.requests), result.tokens, result.unsent) == (1, 5005, 7)
    said = capsys.readouterr().err
    assert "cannot be kept: one response took 5,005 tokens under a cap of 100" in said and "4,005 tokens more" in said
    with pytest.raises(InputError, match="cannot be kept"):
        send(8, max_tokens=100, token_limit=100_000)
    assert len(server.requests) == 1 and send(8, max_tokens=100).complete


def test_open_requests_are_closed_when_a_later_response_shows_it(send, server, capsys):
    replies = {"q0": reply(), "q1": [0.3, *HIDDEN]}
    result = send(8, lambda body, _: replies.get(prompt_of(body), [STALL]), **LIMIT)
    assert (len(server.requests), result.finished, result.unsent) == (3, 2, 6)
    assert "Closed 1 open request" in capsys.readouterr().err


def test_reasoning_that_is_streamed_is_closed_at_the_limit(send, server, log):
    result = send(8, lambda *_: [*thinking(5000), STALL], **LIMIT)
    assert (result.tokens, result.failed, result.unsent) == (1000, 1, 7)
    assert thinkcost.load(log).select("outcome", "tokens").rows() == [("error", 1000)]
    assert send(8, **LIMIT).tokens == 1000 and len(server.requests) == 1
    assert send(8, lambda *_: reply(), max_tokens=100, token_limit=5000).complete and len(rows(log)) == 8


def test_a_run_goes_on_while_streamed_overruns_fit(send):
    result = send(8, lambda *_: [*thinking(295), *reply(tokens=300)], **LIMIT)
    assert (result.tokens, result.finished, result.failed) == (900, 3, 0)


def test_a_server_that_keeps_to_the_cap_may_use_the_whole_limit(send):
    steps = [*[chunk(reasoning="think", reasoning_content="think")] * 100, chunk("length"), usage(100)]
    assert send(10, lambda *_: steps, **LIMIT).complete


def test_aborted_and_broken_streams_count(send, server):
    result = send(1, lambda *_: [chunk(content="ha"), chunk("aborted"), usage(95)], max_tokens=100, token_limit=250)
    assert (result.tokens, len(server.requests)) == (190, 2)
    send(1, lambda *_: [BREAK], model="o3", name="hidden", max_tokens=100, token_limit=250)
    assert len(server.requests) == 4
