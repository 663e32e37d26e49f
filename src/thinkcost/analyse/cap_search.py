"""Candidates for a better cap: a lower one that is safe, a higher one that pays, and one for each band of workload."""

import math

import msgspec
import numpy as np

from thinkcost.analyse.decomposition import factors
from thinkcost.analyse.forecast import AtCap, at_cap
from thinkcost.analyse.intervals import Array, Estimate, Mask, wilson
from thinkcost.analyse.replay import cap_in_use, cut_by_cap, cut_length
from thinkcost.analyse.runs import Run

_Z = 1.645  # one-sided 95%
_HEADROOM = 1.25  # over the longest good response, where the sample is too small for a bound
_FEWEST_GOOD, _FEWEST_ITEMS = 10, 30
_BANDS, _FOLDS = 3, 5


class LowerCap(msgspec.Struct):
    cap: int
    of: str  # accuracy or completion
    loss: float  # in this log
    loss_bound: float  # on new items, with 95% confidence
    promised: bool  # whether that bound is within the allowed loss
    items_needed: int  # to promise it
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
    saving: float  # these three on items that the caps were not fitted to
    single_cap_saving: float
    loss: float


def _good(run: Run) -> tuple[Mask, str]:
    """The responses that a cap must not cut."""
    if (run.graded & ~run.cut).any():
        return run.correct | ~run.graded & ~run.cut, "accuracy"
    return ~run.cut, "completion"


def _rounded_up(tokens: float) -> int:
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


def lower_cap(run: Run, max_loss: float) -> LowerCap | None:
    run = run.only(~np.isnan(run.tokens)) if np.isnan(run.tokens).any() else run
    good, of = _good(run)
    cap = _safe_cap(run.tokens, good, run.items.count, max_loss)
    if cap is None or not run.tokens.sum():
        return None
    in_use = cap_in_use(run)
    if in_use and in_use >= run.tokens[good].max():
        # Where the cap already cuts, a shade less is not worth the change.
        slight = cut_by_cap(run).any() and (run.tokens - cap).clip(0).sum() < 0.02 * run.tokens.sum()
        cap = in_use if slight and cut_length(run) == in_use else min(cap, in_use)
    loss = float((good & (run.tokens > cap)).mean())
    bound = 0.0 if cap == in_use and not loss else wilson(loss, run.items.count, _Z)[1]
    needed = math.ceil(_Z**2 * (1 - max_loss) / max_loss)
    saving = float((run.tokens - cap).clip(0).sum() / run.tokens.sum())
    return LowerCap(cap, of, loss, bound, bound <= max_loss + 1e-12, needed, saving)


def higher_cap(run: Run) -> HigherCap | None:
    """Twice the cap, or one and a half times where that gains nearly as much."""
    in_use = cap_in_use(run)
    if not in_use or not (cut_by_cap(run) & ~run.looping).any():
        return None
    of, now = _good(run)[1], factors(run)
    start = getattr(now, of).value

    def candidate(then: AtCap) -> HigherCap:
        reached: Estimate | None = getattr(then, of)
        if not reached or reached.low is None or reached.high is None or not then.mean_tokens:
            return HigherCap(then.cap, of, None, None, False)
        gain = Estimate(*(max(0.0, end - start) for end in (reached.value, reached.low, reached.high)))
        pays = gain.value >= 0.01 and reached.low > start + 1e-9
        return HigherCap(then.cap, of, gain, then.mean_tokens.value / now.mean_tokens.value - 1, pays)

    factors_tried = (1.5, 2) if cut_length(run) == in_use else (1, 1.5, 2)  # with several caps, first the highest
    tried = [candidate(at_cap(run, int(in_use * times))) for times in factors_tried]
    most = max((each.gain.value for each in tried if each.gain), default=0)
    return next((each for each in tried if each.pays and each.gain and each.gain.value >= 0.9 * most), tried[-1])


def band_caps(run: Run, max_loss: float) -> BandCaps | None:
    """Only if, on items held out in turn, they save clearly more than one cap and lose no more than allowed."""
    run = run.only(~np.isnan(run.tokens + run.numbers("workload")))
    tokens, size, (good, _) = run.tokens, run.numbers("workload"), _good(run)
    if not tokens.sum():
        return None
    edges = np.unique(np.quantile(size, np.arange(1, _BANDS) / _BANDS, method="lower"))
    edges = edges[edges < size.max()]
    band, fold = np.searchsorted(edges, size), run.items.index % _FOLDS
    ceiling = cap_in_use(run) or math.inf

    def fitted(where: Mask) -> float:
        items = int(np.count_nonzero(np.bincount(run.items.index[where])))
        return min(_safe_cap(tokens[where], good[where], items, max_loss) or math.inf, ceiling)

    single, banded = np.zeros(len(tokens)), np.zeros(len(tokens))
    for held_out in range(_FOLDS):
        single[fold == held_out] = fitted(fold != held_out)
        for each in range(len(edges) + 1):
            banded[(fold == held_out) & (band == each)] = fitted((fold != held_out) & (band == each))
    saving, single_saving = (float((tokens - caps).clip(0).sum() / tokens.sum()) for caps in (banded, single))
    loss = float((good & (tokens > banded)).mean())
    caps = [fitted(band == each) for each in range(len(edges) + 1)]
    if saving < single_saving + 0.02 or loss > max_loss or math.inf in caps:
        return None
    bands = [Band(edge, int(cap)) for edge, cap in zip([*edges.tolist(), None], caps, strict=True)]
    return BandCaps(bands, saving, single_saving, loss)


def curve_caps(run: Run) -> list[int]:
    """Round caps across the run's lengths, the cap in use, and two above it if it cut anything."""
    tokens = run.tokens[run.tokens > 0]
    if not len(tokens):
        return []
    in_use, cuts = cap_in_use(run), cut_by_cap(run).any()
    top = int(in_use if in_use and cuts else tokens.max())
    bottom = min(float(np.quantile(tokens, 0.2)), top / 4)
    steps = (2, 3) if top < 12 * bottom else (2,)
    below = [cap for power in range(40) for step in steps if bottom <= (cap := step << power) < 0.9 * top]
    return [*below[-9:], top, *([int(1.5 * top), 2 * top] if cuts else [])]
