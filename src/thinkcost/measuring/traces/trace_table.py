"""Every trace measure for a batch of responses: copies the texts for the kernel, and turns its counts into a table."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from thinkcost.measuring.traces.kernel_buffers import (
    CHARACTER_KINDS,
    LOOP_COLUMNS,
    MARGIN,
    ROW,
    SEPARATOR,
    WORKSPACE,
    LoopState,
    padded,
)
from thinkcost.measuring.traces.kernel_loader import call_kernel
from thinkcost.measuring.traces.loop_text import repeating_text
from thinkcost.measuring.traces.room import Part, may_be_asked_for, room_for

_SLOTS = 1 << 17
_BUFFER_BYTES = 2 << 20  # About this much text is copied at a time, so that it stays in the processor's cache.


def measure_traces(traces: pl.Series, prompts: pl.Series, parts: Sequence[Part | None] | None = None) -> pl.DataFrame:
    """One row for each trace, with null for what cannot be known. `parts` says what kind of text each is.

    The loop columns count characters of the trace. `loop_start` is where the first loop began, `loop_stop` is where
    LoopGuard would stop it, and `loop_end` is where the last loop ended. Of the trace's `characters`, `loop_chars`
    are in loops.
    """
    columns = [column.cast(pl.String).cast(pl.Binary) for column in (traces, prompts)]
    trace_bytes, prompt_bytes = (column.bin.size().fill_null(0).to_numpy().astype(np.int64) for column in columns)
    buffer_of_row = np.cumsum(trace_bytes + prompt_bytes + 2 * len(SEPARATOR)) // _BUFFER_BYTES
    rows, loop_texts = np.zeros(len(traces), ROW), []
    gram_slots, workspace = np.empty(_SLOTS, np.uint32), np.empty(1, WORKSPACE)
    for first, last in pairwise([0, *(np.flatnonzero(np.diff(buffer_of_row)) + 1).tolist(), len(rows)]):
        texts = [text or b"" for column in columns for text in column[first:last].to_list()]
        loop_texts += _measure(rows[first:last], texts, parts[first:last] if parts else None, gram_slots, workspace)
    looping = rows["stop_byte"] > 0
    return pl.DataFrame(
        [
            _share("grounding", rows["mentioned"], rows["elements"]),
            _share("repetition", rows["repeated"], rows["grams"]),
            _share("prompt_copying", rows["copied"], np.where(prompt_bytes > 0, rows["grams"], 0)),
            _column("looping", looping, known=trace_bytes > 0),
            *(_column(name, rows[name], known=looping) for name in LOOP_COLUMNS),
            pl.Series("loop_text", loop_texts, pl.String),
        ]
    )


def measure_trace(trace: bytes, prompt: bytes, part: Part | None) -> tuple[np.void, str | None]:
    """The kernel's counts for one trace, and the text that repeats."""
    rows = np.zeros(1, ROW)
    [loop_text] = _measure(rows, [trace, prompt], [part], np.empty(_SLOTS, np.uint32), np.empty(1, WORKSPACE))
    return rows[0], loop_text


def _measure(
    rows: np.ndarray, texts: list[bytes], parts: Sequence[Part | None] | None, slots: np.ndarray, workspace: np.ndarray
) -> list[str | None]:
    """Room can only delay a stop. So it is enough to read the prompts of the traces that loop without any."""
    loop_texts = _fill_rows(rows, texts, slots, workspace)
    for row in np.flatnonzero(rows["stop_byte"]).tolist():
        own = [texts[row], texts[len(rows) + row]]
        prompt, part = own[1].decode(), parts[row] if parts else None
        room = room_for(prompt, part)
        for exact_room in (0, room) if room else ():
            if not exact_room or (repeated := loop_texts[row]) and may_be_asked_for(repeated, prompt, part):
                (again := rows[row : row + 1]).fill(0)
                again["exact_room"], again["room"] = exact_room, room
                [loop_texts[row]] = _fill_rows(again, own, slots, workspace)
    return loop_texts


def _fill_rows(rows: np.ndarray, texts: list[bytes], slots: np.ndarray, workspace: np.ndarray) -> list[str | None]:
    """Fill the rows, and return the text that repeats in each. `texts` has the traces first, then their prompts."""
    sizes = np.fromiter(map(len, texts), np.int64)
    ends = MARGIN + np.cumsum(sizes + len(SEPARATOR))
    text, edges = padded(*texts, separator=SEPARATOR), np.column_stack([ends - sizes, ends])
    state, done = LoopState(), 0
    while done < len(rows):
        done = call_kernel(
            "measure_rows", text, edges, rows, done, len(rows), slots, len(slots), CHARACTER_KINDS, workspace, state
        )
        if done < len(rows):  # That trace has too many 4-grams for the table.
            slots = np.empty(4 * len(slots), np.uint32)
    return [
        repeating_text(text, stop, period) if stop else None for stop, period in rows[["stop_byte", "period"]].tolist()
    ]


def _column(name: str, values: np.ndarray, known: np.ndarray) -> pl.Series:
    return pl.Series(name, values.copy()).scatter(np.flatnonzero(~known), None)


def _share(name: str, count: np.ndarray, total: np.ndarray) -> pl.Series:
    return _column(name, count / np.maximum(total, 1), known=total > 0)
