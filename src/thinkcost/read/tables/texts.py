"""Which columns hold the prompt, and the model's reasoning and reply."""

import re
from statistics import fmean

from thinkcost.read.tables.columns import Column
from thinkcost.read.tables.evidence import SHORT, Evidence, ends_with_value, share_ending_with
from thinkcost.read.tables.gold_columns import gold_candidates, is_gold
from thinkcost.read.tables.hints import count_hint, grade_hint
from thinkcost.read.tables.lengths import characters_per_unit

_ASKING = {"prompt", "prompts", "question", "questions", "problem", "query", "instruction", "input"}
_WORKING = {"solution", "rationale", "explanation", "analysis"}  # in a data set, these are the gold's
_REASONS = re.compile(r"</?think(ing)?>|<\|(begin|end)_of_thought\|>|◁/?think▷|\[/?THINK\]|\nWait,|\. Wait,")
_ADDRESS = re.compile(r"[!-~]+")  # a path, a link or a hash
_JUDGES = re.compile(
    r"(?i)\W*(the|this) (student|model|response|assistant|candidate|submission|ai)('s \w+)? "
    r"(\w+ly|is|does|did|fails|provides|gives|states|matches|identifies|contains|explains|captures|has)\b"
)


def choose_prompt(table: Evidence) -> None:
    """A prompt that is the same for all of a file's items is only the instruction that they share."""

    def asks(column: Column) -> bool:
        named = column.words & _ASKING and "system" not in column.words
        return bool(named) and column.is_text and column.hint == "prompt" and column.length > 15

    usual = table.usual("prompt", lambda column: column.is_text, shared=True)
    others = sorted(table.free(asks, shared=True), key=lambda column: -len(column.distinct))
    ranked = list(dict.fromkeys(usual + others))
    most = max((len(column.distinct) for column in ranked), default=0)
    table.take_first("prompt", sorted(ranked, key=lambda column: len(column.distinct) < most / 2))


def choose_reply(table: Evidence, has_count: bool) -> None:
    filled = table.free(lambda column: column.is_scalar and column.filled and not isinstance(column.filled[0], bool))
    extracts = [each for each in filled if each.hint == "extract" and (each.usual or not each.is_spelled_flag)]
    named = [each for each in filled if each.hint == "reply" and (each.is_text or _is_numeric_reply(each, has_count))]
    named = named or [each for each in extracts if each.length > SHORT]
    extracts = [each for each in extracts if each not in named]
    table.extract = min(extracts, key=lambda each: (each.usual != "answer", each.length), default=None)
    if table.is_open("answer") and table.reply is None:
        unnamed = [each for each in filled if each.hint in ("vague", None) and _may_be_generated(each, table)]
        if reply := _likeliest_reply(named, unnamed, table, has_count):
            table.take_first("answer", [reply, *(each for each in named if each is not reply and each.is_text)])
        else:  # every reply may be empty
            table.take_first("answer", [each for each in table.usual("answer") if not each.filled and each.rank < 2])
    elif named:  # for the rows that have no provider's response
        table.take_first("answer", [max(named, key=lambda column: column.length)])
    table.reply = table.reply or table.chosen.get("answer")


def _is_numeric_reply(column: Column, has_count: bool) -> bool:
    """Numbers under `output` can be replies. Under `output_tokens` or `generation_id` they are not."""
    is_plain = len(column.words) == 1 and not count_hint(column.path)
    return is_plain and (column.usual == "answer" or has_count and not column.is_flag and len(column.path) == 1)


def _may_be_generated(column: Column, table: Evidence) -> bool:
    is_text = (
        column.is_text or column.usual in ("answer", "trace") and column.filled and isinstance(column.filled[0], str)
    )
    if column.hint is None and column.length > SHORT and all(map(_ADDRESS.fullmatch, column.distinct)):
        return False
    return bool(is_text or column.usual == "answer") and not _is_fixed(column, table) and not _judges(column)


def _likeliest_reply(named: list[Column], unnamed: list[Column], table: Evidence, has_count: bool) -> Column | None:
    best = _best_named(named, table) or table.extract
    if best is None and not has_count and not table.knows_items:  # too little is known to go by
        unnamed = [each for each in unnamed if not table.is_opaque(each)]
    # Long replies are nearly never alike.
    longer = [each for each in unnamed if each.length > max(SHORT, 3 * best.length if best else 0)]
    longer = [each for each in longer if len(each.distinct) > len(each.filled) / 2]
    if written := [each for each in longer if _was_generated(each, best, table)]:
        reply = max([each for each in written if each.usual == "answer"] or written, key=lambda each: each.length)
        if reply.usual != "answer" and not all(_repeats(reply, each) for each in written):
            raise table.question("answer", written)
        table.extract = table.extract or (best if best and best.length < SHORT else None)
        return reply
    if best is None:
        return _only_candidate(longer, unnamed, table, has_count)
    # A data set's own columns come before those that a run adds.
    rivals = [each for each in longer if not named or table.comes_before(best, each)]
    rivals = [each for each in rivals if not each.words & _WORKING]
    if rivals and best.length < SHORT and not has_count:
        raise table.question("answer", [*rivals, best])
    return best


def _best_named(named: list[Column], table: Evidence) -> Column | None:
    """The longest, since a shorter one may be a part of it."""
    if not named:
        return None
    longest = max(column.length for column in named)
    full = [each for each in named if each.length >= longest / 2]
    best = min(full, key=lambda each: (each.length < 0.9 * longest, each.usual != "answer", each.rank, len(each.path)))
    rivals = [each for each in full if each.length > SHORT and not _repeats(each, best)]
    if not rivals:
        return best
    usual = [each for each in [best, *rivals] if each.usual == "answer"]
    if len(usual) != 1:
        raise table.question("answer", [best, *rivals], "several columns hold replies that differ")
    table.note_unused("answer", [each for each in [best, *rivals] if each not in usual])
    return usual[0]


def _repeats(first: Column, second: Column) -> bool:
    """One is the other, or a part of it. Columns that never stand in one row do not disagree either."""
    pairs = [sorted((a.strip(), b.strip()), key=len) for a, b in first.beside(second)[:50]]
    return fmean([short[len(short) // 2 :][:60] in long for short, long in pairs] or [1]) >= 0.7


def _is_fixed(column: Column, table: Evidence) -> bool:
    """It is the same in all responses to an item, though other texts differ. So it belongs to the item."""
    if (varied := column.varies_within(table.items)) is None or varied > 0.1 or column.length < SHORT:
        return False
    others = [each for each in table.columns if each.hint in ("reply", "extract") or each.length > SHORT]
    return any((other.varies_within(table.items) or 0) > 0.3 for other in others)


def _judges(column: Column) -> bool:
    return fmean([bool(_JUDGES.match(text)) for text in column.filled[:50] if isinstance(text, str)] or [0]) > 0.3


def _was_generated(column: Column, answers: Column | None, table: Evidence) -> bool:
    if fmean(bool(_REASONS.search(str(text))) for text in column.filled[:50]) > 0.3:
        return True
    if column.words == {"text"} and answers is not None and answers is table.extract:
        return True
    if answers is None and (column.varies_within(table.items) or 0) > 0.5:
        return True
    if (counts := table.chosen.get("tokens")) and 1.5 < (characters_per_unit([column], counts) or 0) < 7:
        return True
    return answers is not None and _leads_to(column, answers, table)


def _leads_to(column: Column, answers: Column, table: Evidence) -> bool:
    """A gold solution ends in the model's answer too where that is right. So the rows where it is wrong decide."""
    for gold in [each for each in gold_candidates(table) if each not in (column, answers) and each.length < SHORT][:1]:
        rows = zip(column.labels, answers.labels, gold.first_labels, strict=True)
        wrong = [(text, own, right) for text, own, right in rows if text and own and right]
        wrong = [(text, own, right) for text, own, right in wrong if not ends_with_value(own, right)][:200]
        if len(wrong) >= 3:
            return fmean(ends_with_value(text, own) - ends_with_value(text, right) for text, own, right in wrong) > 0.2
    return share_ending_with(column, answers) >= 0.5 and not column.words & _WORKING


def _only_candidate(longer: list[Column], unnamed: list[Column], table: Evidence, has_count: bool) -> Column | None:
    """With no name to go by, a text is the reply if the table is plainly a log, and nothing else could be."""
    graded = table.free(lambda each: each.is_numeric and grade_hint(each.path) is not None)
    golds = "gold" in table.chosen or table.free(lambda each: each.hint == "gold" and each not in graded, shared=True)
    runs = table.free(lambda each: each.usual == "run" or each.words & {"config", "llm"}, shared=True)
    is_log = graded or runs or has_count or {"correct", "model", "finish_reason"} & table.chosen.keys()
    sentences = [each for each in unnamed if each.length > SHORT]
    likely = [each for each in sentences or unnamed if each.words & {"answer", "text", "content", "result", "message"}]
    if len(likely) == 1 and (len(longer) <= 1 or likely[0].usual == "answer"):
        follows_prompt = likely[0].words == {"text"} and "prompt" in table.chosen
        return likely[0] if is_log or golds or follows_prompt else None
    if has_count or not longer or not is_log:
        return None
    if len(longer) == 1 and "prompt" in table.chosen and (graded or golds) and longer[0].hint is None:
        return longer[0]
    raise table.question("answer", sorted(longer, key=lambda column: -column.length))


def choose_trace(table: Evidence) -> None:
    reply = table.chosen.get("answer")

    def fits(column: Column) -> bool:
        if not _may_be_generated(column, table):
            return False
        if column.length < SHORT:  # "reasoning": "high" is a setting
            return column.usual == "trace" and (not column.rank or len(column.distinct) > 5 or " " in column.example)
        return not (reply and reply.beside(column) and reply.length >= column.length and _repeats(column, reply))

    hinted = table.free(lambda column: column.hint == "trace" and fits(column))
    table.take_first("trace", sorted(hinted, key=lambda column: -column.length) or table.usual("trace", fits))
    if table.reply is None and (trace := table.chosen.get("trace")):
        # Beside a trace, `answer` is the model's, unless it comes first and the trace does not lead to it.
        elsewhere = "gold" in table.chosen or table.free(lambda each: each.hint == "gold", shared=True)
        answers = [
            each
            for each in table.usual("answer")
            if elsewhere or each.length > SHORT or not (table.comes_before(each, trace) and is_gold(each, trace, table))
        ]
        table.take_first("answer", answers[:1])
    table.reply = table.reply or table.chosen.get("answer") or table.chosen.get("trace")
