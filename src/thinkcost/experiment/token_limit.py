"""`--token-limit`: when a request may start, and when a stream must be closed.

The cap should bound each response. Where it does not, text that is streamed can be watched. Hidden reasoning cannot.
"""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from thinkcost.errors import InputError
from thinkcost.experiment.request_errors import RequestError
from thinkcost.experiment.run_settings import Settings
from thinkcost.experiment.streamed_reply import Reply
from thinkcost.read.records import Record, dig
from thinkcost.services import service_of
from thinkcost.vocabulary import reasoning_style

_GROK_WITHOUT_REASONING = re.compile(r"non-?reasoning|grok-[23](?!-mini)")
_CAP_SHARE, _CAP_SLACK = 0.05, 16  # a server may count a few more tokens than its cap does
_INSTEAD = "Leave out --token-limit, and set a spending limit at the provider."


class Spent(NamedTuple):
    """What one response took."""

    tokens: int | None
    cap: int | None
    unseen: bool  # many of its tokens did not show in the stream

    @property
    def excess(self) -> int:
        return max(0, self.tokens - self.cap) if self.tokens and self.cap else 0

    @property
    def overran_unseen(self) -> bool:
        return self.unseen and self.excess > _CAP_SHARE * (self.cap or 0) + _CAP_SLACK


def spent_in(row: Record) -> Spent:
    """From a row of the log."""
    is_streamed = dig(row, "settings", "extra", "stream") is not False
    characters = sum(len(row[name] or "") for name in ("trace", "answer", "action")) if is_streamed else 0
    return Spent(row["tokens"], row["max_tokens"], row["reasoning_hidden"] or characters < (row["tokens"] or 0))


class LimitLost(Exception):
    """The server has shown that nothing bounds a response. The text says so to the user."""


class TokenLimit:
    def __init__(self, limit: int, earlier: Iterable[Spent]) -> None:
        self._limit = limit
        self._spent = self._responses = 0
        self._is_lost = False
        self._excess = 0  # the most by which a response has exceeded its cap
        try:
            for spent in earlier:
                self.add_response(spent)
        except LimitLost as lost:
            raise InputError(str(lost)) from None

    def add_response(self, spent: Spent) -> None:
        self._spent += (spent.cap or 0) if spent.tokens is None else spent.tokens
        self._responses += 1
        self._excess = max(self._excess, spent.excess)
        if spent.overran_unseen:
            self._is_lost = True
            raise LimitLost(
                f"--token-limit cannot be kept: one response took {spent.tokens:,} tokens under a cap of "
                f"{spent.cap:,}, and they did not show in a stream. {_INSTEAD}"
            )

    def add_failure(self, reply: Reply, error: RequestError, settings: Settings) -> None:
        """Where a stream broke, hidden reasoning may have taken the whole cap."""
        is_unseen = error.status is None and not error.unreachable and reasoning_style(settings.model) == "hidden"
        self._spent += reply.counted_tokens or (settings.max_tokens if is_unseen else None) or reply.tokens_so_far

    def may_start(self, cap: int, streams: Mapping[Reply, int]) -> bool:
        """`streams` are the open ones, with their caps."""
        fits = not self._is_lost and self._reserved(streams) + cap + self._excess <= self._limit
        # Start with one, and add one for each response. A server that ignores the cap then shows it at little cost.
        return fits and len(streams) <= self._responses

    def must_close(self, reply: Reply, streams: Mapping[Reply, int]) -> bool:
        """A stream has room up to its cap. Beyond that, it has only what the others do not need."""
        return reply.is_surely_over(streams[reply]) and self._reserved(streams) >= self._limit

    def _reserved(self, streams: Mapping[Reply, int]) -> int:
        return self._spent + sum(max(cap + self._excess, reply.tokens_so_far) for reply, cap in streams.items())


def check_limit(limit: int, host: str, requests: Iterable[Settings]) -> None:
    """Refuse requests that are known not to keep to the limit."""
    for settings in requests:
        model, cap = settings.model, settings.max_tokens
        if not cap:
            raise InputError("--token-limit needs --max-tokens, or a single response could exceed it")
        if limit < cap:
            raise InputError(f"--token-limit is for the whole run, so it must be at least --max-tokens ({cap:,})")
        is_unbounded = host.endswith("api.x.ai") or not service_of(model).cap_limits_reasoning
        if is_unbounded and settings.reasoning_effort != "none" and not _GROK_WITHOUT_REASONING.search(model.lower()):
            raise InputError(
                f"--token-limit cannot be kept for {model!r}: xAI's cap does not bound reasoning, and the "
                f"reasoning does not show in a stream. {_INSTEAD}"
            )
