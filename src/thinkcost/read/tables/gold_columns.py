"""Which column holds the gold answer."""

from thinkcost.read.tables.columns import Column
from thinkcost.read.tables.evidence import SHORT, Evidence, ends_with_value, share_ending_with
from thinkcost.read.tables.hints import count_hint, grade_hint


def gold_candidates(table: Evidence) -> list[Column]:
    """The surest first."""
    if "gold" in table.chosen:
        return [table.chosen["gold"]]
    candidates = table.free(lambda each: each is not table.extract and _may_be_gold(each), shared=True)
    return sorted(
        candidates, key=lambda each: (each.usual != "gold", each.hint != "gold", each.rank, each.length > SHORT)
    )


def _may_be_gold(column: Column) -> bool:
    if not column.filled or count_hint(column.path) or column.is_flag and grade_hint(column.path) in (0, 1):
        return False
    if column.usual == "correct":  # some call the right answer just that
        return not column.rank and len(column.distinct) > 2 and not column.is_flag and not column.is_numeric
    if column.is_numeric and column.words & {"correct", "right", "true"} and not column.words & {"answer", "label"}:
        return False  # how many are correct
    return (
        column.hint == "gold"
        or column.hint == "vague"
        and bool(column.words & {"answer", "answers", "ans", "solution"})
    )


def choose_gold(table: Evidence) -> None:
    if not table.is_open("gold"):
        return
    reply = table.extract or table.reply
    candidates = [each for each in gold_candidates(table) if each.usual == "gold" or _stays_with_its_item(each, table)]
    if reply is None:
        table.take_first("gold", [each for each in candidates if each.usual == "gold" or table.options.tasks])
        return
    shares = {column: share_ending_with(reply, column) for column in candidates}
    named = [each for each in candidates if each.hint == "gold" and (shares[each] or _is_plainly_named(each))]
    likely = named or [each for each in candidates if each.hint != "gold"]
    if not likely:
        return
    # Of an option's letter and its text, or of an answer and its working, take the one that replies end with.
    least = max(shares[each] for each in likely) / 2
    best = next(each for each in likely if each.usual == "gold" and not each.rank or shares[each] >= least)
    if named or table.options.tasks or is_gold(best, reply, table):
        table.take_first("gold", [best, *(each for each in named if each.usual == "gold" and each is not best)])
    elif best.usual == "answer" and "answer" not in table.options.mapping and not _has_grades(table):
        raise table.question("gold", [best], f"column {best.name!r} could be the gold answer, or the model's own", True)


def _stays_with_its_item(column: Column, table: Evidence) -> bool:
    return (column.varies_within(table.items) or 0) < 0.5


def _is_plainly_named(gold: Column) -> bool:
    return bool(gold.usual or gold.words & {"answer", "truth", "gold"})


def _has_grades(table: Evidence) -> bool:
    return "correct" in table.chosen or bool(
        table.free(lambda each: each.is_flag and grade_hint(each.path) is not None)
    )


def is_gold(column: Column, reply: Column, table: Evidence) -> bool:
    """Beside a reply, `answer` is the gold in some logs. In others it was taken from the reply, and is always in it."""
    if column.shared or column.varies_within(table.items) == 0 and reply.varies_within(table.items):
        return True
    if all("\n####" in label for label in column.distinct):  # GSM8K's worked solutions
        return True
    pairs = zip(reply.labels, column.first_labels, strict=True)
    rows = [(text or "", answer) for text, answer in pairs if answer][:200]
    absent = sum(not ends_with_value(text, answer) for text, answer in rows)
    if len(column.filled) < 0.98 * len(column.cells):  # an extractor finds nothing in some replies
        return bool(table.extract and absent)
    prompt = table.chosen.get("prompt")
    if prompt and table.comes_before(reply, prompt) and table.comes_before(prompt, column):
        return True  # the data set's columns were added after the reply
    if table.extract or table.comes_before(column, reply):
        return bool(absent) or any(answer not in text for text, answer in rows)
    return absent >= max(0.08 * len(rows), 1)
