"""Responses that the input holds more than once: in a span around another, or in a copy of a file."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import PurePath

import polars as pl

from thinkcost.resolve.places import without_extension
from thinkcost.wording import count, listing

_FEWEST_DISTINCT = 5  # replies or counts; with fewer, files with different names can be equal by chance


def without_copies(calls: pl.DataFrame, distinct: Collection[str], notes: list[str]) -> pl.DataFrame:
    # A framework's span repeats the usage of the client's span inside it.
    inner = (
        calls.remove(pl.col("span").is_in(pl.col("parent_span").drop_nulls().implode()))
        if calls["parent_span"].count()
        else calls
    )
    if outer := calls.height - inner.height:
        notes.append(f"Left out {count(outer, 'span')} around another of the same model call.")
    copies = _copied_files(inner, distinct) if inner["file"].n_unique() > 1 else {}
    if copies:
        pairs = listing(f"{copy} (in {original})" for copy, original in copies.items())
        notes.append(f"Counted once, since all of their responses are in another file too: {pairs}.")
    return inner.remove(pl.col("file").is_in(list(copies))) if copies else inner


def _copied_files(calls: pl.DataFrame, distinct: Collection[str]) -> dict[str, str]:
    """Each file whose responses are all in another file, and that file. Failed requests do not count."""
    content = pl.struct("run", "model", "step", "benchmark", "item", "sample", "prompt_id", "tokens", "reply_id").hash()
    rows = calls.filter(pl.col("finish").ne_missing("error")).select(
        "file", "tokens", "reply_id", "correct", "text_tokens", content=content
    )
    rows = rows.with_columns(files=pl.col("file").n_unique().over("content"))
    suspects = rows.filter((pl.col("files") > 1).all().over("file"))
    if suspects.is_empty():
        return {}
    variety = pl.max_horizontal(
        pl.col("tokens").n_unique(), pl.col("reply_id").filter(pl.col("text_tokens") > 20).n_unique()
    )
    files = (
        rows.filter(
            pl.col("file").is_in(rows.filter(pl.col("content").is_in(suspects["content"].implode()))["file"].implode())
        )
        .group_by("file", maintain_order=True)
        .agg(
            "content", grades=pl.col("correct").count(), variety=variety, graded=pl.struct("content", "correct").hash()
        )
        .rows(named=True)
    )
    # The fuller file is the original; of equal ones, that with the shorter name.
    files.sort(key=lambda file: (-len(file["content"]), -file["grades"], len(file["file"])))
    originals: dict[int, list[dict]] = defaultdict(list)
    copies = {}
    for file in files:
        original = next((each for each in originals[file["content"][0]][-50:] if _is_copy(file, each, distinct)), None)
        if original:
            copies[file["file"]] = original["file"]
            continue
        for each in set(file["content"]):
            originals[each].append(file)
    return copies


def _is_copy(file: dict, original: dict, distinct: Collection[str]) -> bool:
    same_name = without_extension(file["file"]) == without_extension(original["file"])
    if not same_name and (
        file["variety"] < _FEWEST_DISTINCT or any(_is_named(each["file"], distinct) for each in (file, original))
    ):
        return False
    compared = "graded" if file["grades"] else "content"  # the same replies with other grades are another result
    return set(file[compared]) <= set(original[compared])


def _is_named(file: str, names: Collection[str]) -> bool:
    return any(name in (file, without_extension(PurePath(file).name), *PurePath(file).parts) for name in names)
