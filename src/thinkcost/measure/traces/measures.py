"""Every trace measure for a batch of responses, by a kernel that releases the GIL."""

import sys
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from thinkcost.measure.traces.bits import MARGIN, characters, highest, padded
from thinkcost.measure.traces.compiling import inner, is_compiled, kernel
from thinkcost.measure.traces.excerpt import repeating_text
from thinkcost.measure.traces.grams import KINDS, is_spaceless, mark_grams
from thinkcost.measure.traces.grounding import ground, new_elements
from thinkcost.measure.traces.loops import new_watch, scan
from thinkcost.measure.traces.rounds import spare_rounds

if TYPE_CHECKING:
    import polars as pl

_PLACES = ["loop_start", "loop_stop", "loop_end", "loop_chars", "characters"]
_COUNTS = ["grams", "repeated", "copied", "elements", "mentioned", "stop_byte", "period", *_PLACES]
_ROW = np.dtype([(name, np.int64) for name in _COUNTS])
_SLICE = 2 << 20  # Bytes laid out for the kernel at a time, which stay in the processor's cache.
_SEPARATOR = b"\n\n\n\n"  # Keeps a look at a neighbouring byte from reaching another text.


def needs_compiling() -> bool:
    """Whether the next call of measure_traces will first spend some seconds compiling."""
    return not is_compiled(_measure)


def measure_traces(traces: "pl.Series", prompts: "pl.Series") -> "pl.DataFrame":
    """One row for each trace, with null for what cannot be known.

    The loop columns count characters of the trace: `loop_start` is where the first loop began, `loop_stop`
    where LoopGuard fires, `loop_end` where the last loop ended, and `loop_chars` how many of its
    `characters` lie in loops.
    """
    import polars as pl

    if needs_compiling():
        print("Compiling the trace measures for this machine; later runs skip this.", file=sys.stderr)
    texts = [series.cast(pl.String).cast(pl.Binary) for series in (traces, prompts)]
    trace_bytes, prompt_bytes = (series.bin.size().fill_null(0).to_numpy().astype(np.int64) for series in texts)
    slices = np.cumsum(trace_bytes + prompt_bytes + 2 * len(_SEPARATOR)) // _SLICE
    rows, excerpts, room = np.zeros(len(traces), _ROW), [], (np.empty(1 << 17, np.uint32), *new_elements())
    for first, last in pairwise([0, *(np.flatnonzero(np.diff(slices)) + 1).tolist(), len(rows)]):
        parts = [part or b"" for series in texts for part in series[first:last].to_list()]
        excerpts += _fill(rows[first:last], parts, *room)
    looping = rows["stop_byte"] > 0
    return pl.DataFrame(
        [
            _share("grounding", rows["mentioned"], rows["elements"]),
            _share("repetition", rows["repeated"], rows["grams"]),
            _share("prompt_copying", rows["copied"], rows["grams"] * (prompt_bytes > 0)),
            _known("looping", looping, trace_bytes > 0),
            *(_known(name, rows[name], looping) for name in _PLACES),
            pl.Series("loop_text", excerpts, pl.String),
        ]
    )


def _fill(rows: np.ndarray, parts: list[bytes], grams: np.ndarray, *elements: np.ndarray) -> list[str | None]:
    """Measure the traces that are the first half of `parts`, and give what repeats in each."""
    sizes = np.fromiter(map(len, parts), np.int64)
    ends = MARGIN + np.cumsum(sizes + len(_SEPARATOR))
    text, spans, watch = padded(*parts, separator=_SEPARATOR), np.column_stack([ends - sizes, ends]), new_watch()
    done = 0
    while (done := _measure(text, spans, rows, done, grams, KINDS, *elements, *watch)) < len(rows):
        grams = np.empty(4 * len(grams), np.uint32)  # That trace overflowed the set of 4-grams.
    return [
        repeating_text(text.data, stop, period) if stop else None
        for stop, period in rows[["stop_byte", "period"]].tolist()
    ]


def _known(name: str, values: np.ndarray, known: np.ndarray) -> "pl.Series":
    import polars as pl

    return pl.Series(name, values.copy()).scatter(np.flatnonzero(~known), None)


def _share(name: str, part: np.ndarray, whole: np.ndarray) -> "pl.Series":
    return _known(name, part / np.maximum(whole, 1), whole > 0)


@inner
def _clear_front(slots: Any, wanted: int) -> int:
    """Empty as much of a table as a text needs, so that a short one stays in the processor's cache."""
    size = min(2 << highest(wanted | 63), len(slots))
    for slot in range(size):
        slots[np.uint64(slot)] = 0
    return size


@inner
def _place_loop(text: Any, begin: int, end: int, unread: int, watch: Any, row: Any) -> None:
    last = end if watch.end == watch.checked or end - watch.end <= watch.reach else watch.end
    row.stop_byte, row.period = watch.stop, watch.period
    row.loop_start = characters(text, begin, watch.start)
    row.loop_stop = row.loop_start + characters(text, watch.start, watch.stop)
    row.characters = row.loop_stop + characters(text, watch.stop, end) + unread
    row.loop_end = row.characters - characters(text, last, end)
    row.loop_chars = watch.length + characters(text, watch.end, last) + unread


@kernel
def _measure(
    text: Any,
    spans: Any,
    rows: Any,
    first: int,
    gram_slots: Any,
    kinds: Any,
    element_slots: Any,
    element_spans: Any,
    watches: Any,
    passages: Any,
    scratch: Any,
) -> int:
    """Fill the rows from `first` on. Gives the index of the first row that it could not fill."""
    for index in range(first, len(rows)):
        row, begin, end = rows[index], spans[index, 0], spans[index, 1]
        prompt, prompt_end = spans[len(rows) + index, 0], spans[len(rows) + index, 1]
        if begin == end:
            continue
        spaceless = is_spaceless(text, begin, end, kinds)
        enough = end - spare_rounds(text, begin, end)
        slots = gram_slots[: _clear_front(gram_slots, enough - begin + 1)]
        row.grams, row.repeated = mark_grams(text, begin, enough, True, spaceless, slots, kinds, scratch)
        if 2 * row.grams > len(slots):
            return index
        row.copied = mark_grams(text, prompt, prompt_end, False, spaceless, slots, kinds, scratch)[1]
        if scan(text, 0, begin, enough, watches, passages, scratch):
            _place_loop(text, begin, enough, characters(text, enough, end), watches[0], row)
        for after in range(len(_SEPARATOR)):  # Grounding looks past a text's end, to see if a word goes on.
            text[enough + after] = text[end + after]
        wanted = element_slots[: _clear_front(element_slots, prompt_end - prompt)]
        row.elements, row.mentioned = ground(text, prompt, prompt_end, begin, enough, wanted, element_spans)
    return len(rows)
