"""Search for a better cap: a safe lower one, a higher one that is worth its tokens, or one for each workload band."""

import math

import msgspec
import numpy as np

from thinkcost.analyse.decomposition import factors
from thinkcost.analyse.forecast import AtCap, at_cap
from thinkcost.analyse.intervals import Array, Estimate, Mask, wilson
from thinkcost.analyse.runs import Run

_Z = 1.645  # one-sided 95%
_HEADROOM = 1.25  # times the longest good response; used when the sample is too small for a confidence bound
_FEWEST_GOOD, _FEWEST_ITEMS = 10, 30
_BANDS, _FOLDS = 3, 5


class LowerCap(msgspec.Struct):
    cap: int
    of: str  # what the loss is measured in: "accuracy" or "completion"
    loss: float  # in this log
    loss_bound: float  # on new items, with 95% confidence
    promised: bool  # whether that bound is within the allowed loss
    items_needed: int  # the smallest sample that allows such a promise
    saving: float  # share of the tokens


class HigherCap(msgspec.Struct):
    cap: int
    of: str
    gain: Estimate | None  # null where no forecast can be made
    token_increase: float | None
    pays: bool


class Band(msgspec.Struct):
    up_to: float | None  # workload; null for the last band
    cap: int


class BandCaps(msgspec.Struct):
    bands: list[Band]
    saving: float  # this and the next two are measured on held-out items
    single_cap_saving: float
    loss: float


def _good(run: Run) -> tuple[Mask, str]:
    """The responses that a cap should not cut, and the name of the figure that falls if it does."""
    if run.judged.any():
        return run.correct | ~run.graded & ~run.cut, "accuracy"
    return ~run.cut, "completion"


def _rounded_up(tokens: float) -> int:
    """Round up to three significant digits."""
    unit = 10 ** max(0, len(str(int(tokens))) - 3)
    return max(1, math.ceil(tokens / unit) * unit)


def _safe_cap(tokens: Array, good: Mask, items: int, max_loss: float) -> int | None:
    """The smallest cap for which the upper confidence bound of the loss is within the limit."""
    lengths = np.sort(tokens[good])
    if len(lengths) < _FEWEST_GOOD or items < _FEWEST_ITEMS:
        return None
    allowed = max_loss - _Z * math.sqrt(max_loss * (1 - max_loss) / items)  # Wilson's bound, solved for the share
    if allowed < 0:
        return _rounded_up(_HEADROOM * lengths[-1])
    return _rounded_up(lengths[max(0, len(lengths) - 1 - int(allowed * len(tokens)))])


def _saving(tokens: Array, cap: int | Array) -> float:
    return float((tokens - cap).clip(0).sum() / tokens.sum())


def lower_cap(run: Run, max_loss: float) -> LowerCap | None:
    run = run.only(~np.isnan(run.tokens)) if np.isnan(run.tokens).any() else run
    good, of = _good(run)
    cap = _safe_cap(run.tokens, good, run.items.count, max_loss)
    if cap is None or not run.tokens.sum():
        return None
    if run.cap and run.cap >= run.tokens[good].max():
        # If the cap already cuts responses, a slightly lower one is not worth the change.
        keep = run.cut_length == run.cap and _saving(run.tokens, cap) < 0.02
        cap = run.cap if keep else min(cap, run.cap)
    loss = float((good & (run.tokens > cap)).mean())
    bound = 0.0 if cap == run.cap and not loss else wilson(loss, run.items.count, _Z)[1]
    needed = math.ceil(_Z**2 * (1 - max_loss) / max_loss)
    return LowerCap(cap, of, loss, bound, bound <= max_loss + 1e-12, needed, _saving(run.tokens, cap))


def higher_cap(run: Run) -> HigherCap | None:
    """Twice the cap, or one and a half times where that gains nearly as much."""
    if not run.cap or not (run.cut_by_cap & ~run.looping).any():
        return None
    of, now = _good(run)[1], factors(run)
    start = getattr(now, of).value

    def candidate(forecast: AtCap) -> HigherCap:
        reached: Estimate | None = getattr(forecast, of)
        if not reached or reached.low is None or reached.high is None or not forecast.mean_tokens:
            return HigherCap(forecast.cap, of, None, None, False)
        gain = Estimate(*(max(0.0, end - start) for end in (reached.value, reached.low, reached.high)))
        pays = gain.value >= 0.01 and reached.low > start + 1e-9
        return HigherCap(forecast.cap, of, gain, forecast.mean_tokens.value / now.mean_tokens.value - 1, pays)

    # If some responses had a lower cap than others, first try the highest cap for all of them.
    multiples = (1.5, 2) if run.cut_length == run.cap else (1, 1.5, 2)
    tried = [candidate(at_cap(run, int(run.cap * times))) for times in multiples]
    most = max((each.gain.value for each in tried if each.gain), default=0)
    return next((each for each in tried if each.pays and each.gain and each.gain.value >= 0.9 * most), tried[-1])


def band_caps(run: Run, max_loss: float) -> BandCaps | None:
    """A cap for each workload band. None unless, in cross-validation, they are safe and save more than one cap."""
    run = run.only(~np.isnan(run.tokens + run.numbers("workload")))
    tokens, size, (good, _) = run.tokens, run.numbers("workload"), _good(run)
    if not tokens.sum():
        return None
    edges = np.unique(np.quantile(size, np.arange(1, _BANDS) / _BANDS, method="lower"))
    edges = edges[edges < size.max()]
    band, fold = np.searchsorted(edges, size), run.items.index % _FOLDS
    ceiling = run.cap or math.inf

    def fitted(where: Mask) -> float:
        items = int(np.count_nonzero(np.bincount(run.items.index[where])))
        return min(_safe_cap(tokens[where], good[where], items, max_loss) or math.inf, ceiling)

    single, banded = np.zeros(len(tokens)), np.zeros(len(tokens))
    for held_out in range(_FOLDS):
        single[fold == held_out] = fitted(fold != held_out)
        for each in range(len(edges) + 1):
            banded[(fold == held_out) & (band == each)] = fitted((fold != held_out) & (band == each))
    saving, single_saving = _saving(tokens, banded), _saving(tokens, single)
    loss = float((good & (tokens > banded)).mean())
    caps = [fitted(band == each) for each in range(len(edges) + 1)]
    if saving < single_saving + 0.02 or loss > max_loss or math.inf in caps:
        return None
    bands = [Band(edge, int(cap)) for edge, cap in zip([*edges.tolist(), None], caps, strict=True)]
    return BandCaps(bands, saving, single_saving, loss)


def default_caps(run: Run) -> list[int]:
    """The caps to show by default: round numbers up to the cap in use, and two higher ones if it cut a response."""
    tokens = run.tokens[run.tokens > 0]
    if not len(tokens):
        return []
    cuts = run.cut_by_cap.any()
    top = int(run.cap if run.cap and cuts else tokens.max())
    bottom = min(float(np.quantile(tokens, 0.2)), top / 4)
    steps = (2, 3) if top < 12 * bottom else (2,)
    below = [cap for power in range(40) for step in steps if bottom <= (cap := step << power) < 0.9 * top]
    return [*below[-9:], top, *([int(1.5 * top), 2 * top] if cuts else [])]
