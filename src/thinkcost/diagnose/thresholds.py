"""The thresholds at which findings apply."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields

from thinkcost.errors import InputError
from thinkcost.wording import nearest


@dataclass(frozen=True)
class Thresholds:
    completion: float = 0.90
    correctness: float = 0.80
    loop_share: float = 0.10  # also for gibberish, and for runaway calls
    prompt_copying: float = 0.5
    near_misses: float = 0.05  # of the graded, completed responses
    verbosity: float = 1.5  # times the reference's or a peer's tokens
    peer_accuracy: float = 0.03  # how much less accurate that peer, or the best run, may be
    after_answer: float = 0.5  # of the reasoning
    overhead: float = 500
    elasticity: float = 1.2
    max_loss: float = 0.01  # the accuracy that a lower cap may lose
    repetition: float = 0.15  # these two are for the fixed rules only
    coupling: float = 25


def thresholds_from(changes: Mapping[str, float] | None) -> Thresholds:
    names = [field.name for field in fields(Thresholds)]
    for name, value in (changes or {}).items():
        if name not in names:
            raise InputError(f"there is no threshold {name!r}.{nearest(name, names)} They are: {', '.join(names)}.")
        is_share = getattr(Thresholds, name) < 1
        if not 0 <= value <= (1 if is_share else math.inf) or name == "max_loss" and value in (0, 1):
            expected = "a share between 0 and 1, such as 0.01 for one point" if is_share else "zero or more"
            raise InputError(f"{name} must be {expected}, not {value}.")
    return Thresholds(**(changes or {}))
