"""Token counts: reasoning counted once, and one usage block shared among its choices."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

from thinkcost.read.log import Record
from thinkcost.read.providers.messages import summarises
from thinkcost.read.response import Response

_INLINE_MARKS = ("think>", "<|", "THINK]")
_TICKS_PER_DOLLAR = 1e10  # xAI


def generated(
    output: int | None, reasoning: int | None, prompt: int | None, total: int | None, apart: bool = False
) -> int | None:
    """The total shows whether `output` holds the reasoning; `apart` decides where it does not."""
    if output is None or not reasoning:
        return output
    if total and prompt is not None:
        gap = total - prompt - output
        apart = gap == reasoning or (apart and gap > 0)
    return output + reasoning if apart else output


def counted(response: Response, tokens: int | None, reasoning: int | None, prompt: int | None) -> Response:
    """Set the counts of a response whose texts are known."""
    if tokens or not (response.answer or response.trace):
        response.tokens, response.reasoning_tokens = tokens, reasoning
    response.input_tokens = prompt or None
    if response.trace:
        response.reasoning_hidden |= bool(response.model and summarises(response.model))
    else:
        response.trace = None
        if reasoning and not any(mark in (response.answer or "") for mark in _INLINE_MARKS):
            response.reasoning_hidden = True
    return response


def shared(
    choices: list[Response], tokens: int | None, reasoning: int | None, prompt: int | None, cost: float | None
) -> list[Response]:
    """Generated tokens go by the length of each text. The prompt is paid for once, in equal parts."""
    if len(choices) == 1:
        choices[0].cost = cost
        return [counted(choices[0], tokens, reasoning, prompt)]
    lengths = [len(choice.answer or "") + len(choice.trace or "") or 1 for choice in choices]
    shares = _split(tokens, lengths), _split(reasoning, lengths), _split(prompt, [1] * len(choices))
    for choice, length, own, own_reasoning, own_prompt in zip(choices, lengths, *shares, strict=True):
        counted(choice, own, own_reasoning, own_prompt)
        if tokens:  # a share that rounds to zero is still known
            choice.tokens, choice.reasoning_tokens, choice.tokens_estimated = own, own_reasoning, True
        choice.cost = cost and cost * length / sum(lengths)
    return choices


def _split(count: int | None, weights: list[int]) -> Sequence[int | None]:
    if count is None:
        return [None] * len(weights)
    whole = sum(weights)
    marks = [round(count * part / whole) for part in accumulate(weights, initial=0)]
    return [end - start for start, end in pairwise(marks)]


def cost_of(usage: Record) -> float | None:
    if ticks := usage.get("cost_in_usd_ticks"):
        return ticks / _TICKS_PER_DOLLAR
    cost = usage.get("cost")
    if isinstance(cost, dict):  # Perplexity
        return cost.get("total_cost")
    if usage.get("is_byok"):  # OpenRouter's `cost` is then only its fee
        return (cost or 0) + ((usage.get("cost_details") or {}).get("upstream_inference_cost") or 0)
    return cost
