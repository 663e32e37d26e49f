"""Single responses, made short enough to show: repeats are folded, and the middle of a long text is left out."""

from collections.abc import Collection, Iterator
from itertools import accumulate
from operator import itemgetter
from typing import Any, Literal

import msgspec
import polars as pl

from thinkcost.analyse.runs import KIND, Run, label_of
from thinkcost.schema import TEXTS, Texts

_MOST_RESPONSES, _MOST_BYTES = 400, 2_800_000
_MOST_MARKED = 60  # responses whose claims a page shows
_REPEAT_CHARACTERS, _AROUND_CLAIM, _MOST_CLAIMS = 600, 200, 60


class Passage(msgspec.Struct, array_like=True):
    # The last two kinds only mark a place. A claim's text describes it.
    kind: Literal["text", "repeat", "gap", "loop", "claim"]
    text: str = ""
    count: int = 0  # repeats, or characters left out


class ResponseView(msgspec.Struct):
    position: int
    run: str
    item: str
    place: str
    outcome: str
    looping: bool | None
    tokens: int | None
    tokens_estimated: bool
    loop_tokens: int | None
    gold: str | None = None
    loop_text: str | None = None
    texts: dict[str, list[Passage]] = {}
    stale: list[float] = []  # from start to end, the share of the text that repeats earlier text
    claims: list[float] = []  # their places, as shares of the text
    reached: float | None = None  # likewise


def response_views(runs: list[Run], texts: Texts, wanted: Collection[int]) -> list[ResponseView]:
    """The responses for a page, longest first: the `wanted` positions, and the longest of each kind in each run."""
    rows = pl.concat(pl.concat([run.rows, run.errors]).with_columns(name=pl.lit(run.name)) for run in runs)
    position = pl.col("position")
    with_text = position.is_in(list(texts))
    chosen = (
        rows.sort("tokens", descending=True, nulls_last=True, maintain_order=True)
        .with_columns(turn=pl.int_range(pl.len()).over("name", KIND, with_text), size=pl.int_range(pl.len()))
        .filter(position.is_in(list(wanted)) | with_text | ~with_text.any().over("name"))
        .sort(~position.is_in(list(wanted)), "turn", "size")
        .head(_MOST_RESPONSES)
        .sort("size")
    )
    marked = set(list(wanted)[:_MOST_MARKED])
    whole = [response_view(row, texts.get(row["position"]), row["position"] in marked) for row in chosen.to_dicts()]
    room = min(40_000, _MOST_BYTES // max(len(whole), 1))
    while room and _page_bytes(shown := [shortened(each, room) for each in whole]) > _MOST_BYTES:
        room = room * 3 // 4
    return shown


def _page_bytes(shown: list[ResponseView]) -> int:
    encoded = msgspec.json.encode(shown)
    return len(encoded) + 5 * encoded.count(b"<")  # the page writes "<" as a six-byte escape


def response_view(row: dict[str, Any], texts: tuple[bytes | None, ...] | None, claims: bool = False) -> ResponseView:
    """With `claims`, each claim in the trace is marked."""
    figures = {
        name: row[name] for name in ("position", "outcome", "looping", "tokens", "tokens_estimated", "loop_tokens")
    }
    shown = ResponseView(**figures, run=row["name"], item=label_of(row)[:200], place=f"{row['file']}, row {row['row']}")
    if not texts:
        return shown
    from thinkcost.measuring.traces import fold

    shown.gold, shown.loop_text, shown.texts = row["gold"], row["loop_text"], {}
    loop = row["loop_start"]  # an offset into the trace followed by the answer
    marks = _claim_marks(row, texts) if claims and row["claims"] else []
    for name, encoded in zip(TEXTS, texts, strict=True):
        text = (encoded or b"").decode()
        if text and name == "prompt":
            shown.texts[name] = [Passage("text", text)]
        elif text:
            folded = fold(text)
            if marks:  # only the first of the trace and the answer has claims
                shown.claims = [round(place / len(text), 3) for place, _ in marks]
                shown.reached = row["answer_reached"] and round(row["answer_reached"] / len(text), 3)
            if loop is not None and 0 <= loop < len(text):
                marks.append((loop, Passage("loop")))
            shown.texts[name], marks = list(_passages(folded.segments, sorted(marks, key=itemgetter(0)))), []
            shown.stale = shown.stale or [round(share, 2) for share in folded.stale]
            loop = None if loop is None else loop - len(text)
    return shown


def _claim_marks(row: dict[str, Any], texts: tuple[bytes | None, ...]) -> list[tuple[int, Passage]]:
    from thinkcost.measuring.claims.rows import question_of
    from thinkcost.measuring.claims.timeline import timeline_of

    prompt, trace, answer = (text or b"" for text in texts)
    trace = trace or answer
    timeline = timeline_of(trace, question_of(prompt.decode(), row["final_answer"], row["gold"], row["correct"]))
    marks = []
    for claim in timeline.claims[:_MOST_CLAIMS]:
        facts = {
            "the final answer is reached": claim.place == timeline.reached and row["answer_reached"] is not None,
            "settled": claim.place == timeline.settled and row["answer_settled"] is not None,
            "gold": claim.value == timeline.gold and row["outcome"] != "correct",
        }
        text = ", ".join([f"claims {claim.value[:40]} at {claim.place / len(trace):.0%}", *filter(facts.get, facts)])
        marks.append((len(trace[: claim.place].decode(errors="ignore")), Passage("claim", text)))
    return marks


def _passages(segments: list[tuple[int, str, int]], marks: list[tuple[int, Passage]]) -> Iterator[Passage]:
    """A mark that falls in a repeat goes before it, and only one of each kind does."""
    for start, text, times in segments:
        end, done, kinds = start + len(text) * times, start, set()
        while marks and (marks[0][0] < end or marks[0][0] == end and marks[0][1].kind == "claim"):
            place, mark = marks.pop(0)
            if times == 1 and place > done:
                yield Passage("text", text[done - start : place - start])
                done = place
            if times == 1 or mark.kind not in kinds:
                yield mark
            kinds.add(mark.kind)
        if times > 1:
            yield Passage("repeat", text, times)
        elif done < end:
            yield Passage("text", text[done - start :])


def shortened(whole: ResponseView, room: int) -> ResponseView:
    """Shorten the texts to about `room` characters in all. The longest text gets most of them."""
    sizes = {name: sum(len(each.text) for each in passages) for name, passages in whole.texts.items()}
    texts = {}
    for place, name in enumerate(sorted(sizes, key=sizes.__getitem__)):
        share = room if place == len(sizes) - 1 else min(sizes[name], room // 4)
        texts[name], room = _shortened_text(whole.texts[name], share), room - share
    return msgspec.structs.replace(whole, texts={name: texts[name] for name in whole.texts})


def _shortened_text(passages: list[Passage], room: int) -> list[Passage]:
    """Keep the start, the end, the text near the loop's start and near each claim, and the largest repeat."""
    sizes = [len(each.text) if each.kind == "text" else min(len(each.text), _REPEAT_CHARACTERS) for each in passages]
    sizes = [0 if each.kind == "claim" else size for each, size in zip(passages, sizes, strict=True)]
    total = sum(sizes)
    loop = next((sum(sizes[:place]) for place, each in enumerate(passages) if each.kind == "loop"), None)
    side = room // 2 + 1 if loop is None else room // 4
    windows = [(0, side), *([] if loop is None else [(loop - side, loop + side)]), (total - side, total)]
    claims = (end for each, end in zip(passages, accumulate(sizes), strict=True) if each.kind == "claim")
    windows += [(end - _AROUND_CLAIM, end) for end in claims]
    largest = max(passages, key=lambda each: len(each.text) * each.count)
    kept: list[Passage] = []
    start = 0

    def leave_out(characters: int) -> None:
        if characters > 0 and kept and kept[-1].kind == "gap":
            kept[-1].count += characters
        elif characters > 0:
            kept.append(Passage("gap", "", characters))

    for passage, size in zip(passages, sizes, strict=True):
        spans = (
            [(0, size)] if total <= room else [(max(low - start, 0), min(high - start, size)) for low, high in windows]
        )
        spans = sorted(span for span in spans if span[0] < span[1])
        if passage.kind == "text":
            done = 0
            for low, high in spans:
                leave_out(low - done)
                if high > done:
                    kept.append(Passage("text", passage.text[max(low, done) : high]))
                done = max(done, high)
            leave_out(size - done)
        elif passage.kind == "claim":
            kept.append(passage)
        elif spans or passage.kind == "loop" or passage is largest:
            text = passage.text if size == len(passage.text) else passage.text[:size] + "…"
            kept.append(Passage(passage.kind, text, passage.count))
        else:
            leave_out(len(passage.text) * passage.count)
        start += size
    return kept
