"""The adaptive vote. `weight_of` and `is_decided` also take arrays, so that a log's replay uses this very rule."""

import math
import re
from typing import Any

from thinkcost.measuring.claims.values import number_of, value_of

MOST_SAMPLES = 32
_FIRST_LEAD = 3.25  # in votes of average weight
_LONG = 8000  # tokens, at which a vote has a quarter of the highest weight


class Vote:
    """Takes the final answers of samples to one prompt, until one answer leads by enough or there are `most`.

    Shorter samples weigh more.
    """

    def __init__(self, most: int = MOST_SAMPLES) -> None:
        if not hasattr(most, "__index__") or most < 1:
            raise ValueError(f"most must be a whole number above zero, not {most!r}")
        self.most, self.samples, self.tokens = most, 0, 0
        self.answer: Any = None  # the leader, as it was first spelled
        self._votes = 0
        self._weights: dict[str, float] = {}  # these two are by `answer_key`
        self._spellings: dict[str, Any] = {}

    def add(self, answer: Any, tokens: int) -> bool:
        """True once there are enough. Give None for a sample that was cut off or has no answer."""
        key = answer_key(answer)
        if tokens is None or not 0 <= tokens < math.inf:
            raise ValueError(f"tokens must be the number that the sample generated, not {tokens!r}")
        self.samples, self.tokens = self.samples + 1, self.tokens + tokens
        if key:
            weight = self._weights.get(key, 0.0) + weight_of(tokens)
            spelling = self._spellings.setdefault(key, answer)
            if weight > max(self._weights.values(), default=0):
                self.answer = spelling
            self._weights[key], self._votes = weight, self._votes + 1
        first, second, *_ = *sorted(self._weights.values(), reverse=True), 0.0, 0.0
        return bool(is_decided(first - second, sum(self._weights.values()), self._votes, self.samples, self.most))


def weight_of(tokens: Any) -> Any:
    """Among the samples of one item, the shorter ones are right more often. But a quick guess must not decide alone."""
    return 1 / (1 + tokens / _LONG) ** 2


def is_decided(lead: Any, total_weight: Any, votes: Any, samples: int, most: int) -> Any:
    """The lead that is needed falls to nothing as the samples run out, since a close vote stays close."""
    return (samples >= most) | (lead * votes > _FIRST_LEAD * (1 - samples / most) * total_weight)


def answer_key(answer: Any) -> str:
    """The same for all spellings of one answer, and empty for none."""
    text = "" if answer is None or answer != answer else str(answer).strip()  # NaN is how pandas says None
    if re.search(r"[(\[].*,.*[)\]]", text):  # in a point or an interval, the brackets matter
        return re.sub(r"\\(?:left|right|[,;! ])|[\s$]", "", text).replace("dfrac", "frac")
    value = value_of(text) if text else None
    if value is None:
        return " ".join(text.split())
    return value if (number := number_of(value)) is None else str(number)
