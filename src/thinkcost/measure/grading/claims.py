"""Find where a reply states its answer. Only its end and its opening are read, so length costs nothing."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from thinkcost.measure.grading.notation import plain

LONGEST = 500  # characters in one answer
_OPENING, _ENDING = 300, 4000

_LINK = r"(?:\s(?:to|for)\s[^\n.:]{1,40}?)?[*\s]{1,4}(?:is|are|would be|should be|must be|will be)\b"
_CUE = re.compile(
    r"(?=[<\\#acor答])(?:"  # lets the scan skip most characters at once
    r"(?P<tag><(?:final[_ ]?)?answer>|<solution>|<\|begin_of_box\|>)"
    r"|(?P<box>\\(?:boxed|fbox|framebox)\b ?)"
    r"|#### ?(?=\$?-?[\d,./]{1,40}[ \t]*(?:\n|$))"
    rf"|(?<![/a-z])(?:answer|(?:correct|right) (?:option|choice))(?:{_LINK}|[*\"'}} ]{{0,3}}[:：=])"
    r"|(?:(?<=final )|(?<=# )|(?<=\*\*))answer\**(?= *\n)"
    r"|答案(?:[是为：:]|选))",
    re.IGNORECASE,
)
_TAG_END = re.compile(
    r"</(?:a|f|s|$)[\w ]{0,12}>?|</$|<\|end_of_box\|>|<(?:final[_ ]?)?answer>", re.IGNORECASE
)
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_JOINED_BOX = re.compile(r"\}(?:[\s$,]|\\[ ,()]|\\quad|\\text\{|\}|and|or|[a-z] ?=){1,20}\\boxed ?$")
_STATEMENT = re.compile(r"[\s:：*]*(\\\[.*?\\\]|\$\$.*?\$\$|(?:(?!</)[^\n])*)", re.DOTALL)
_SENTENCE_END = re.compile(r"(?<!\b[A-Z])(?<!Dr|Mr|St)(?<!Mrs)[.?][*\"]*(?:\s|$)|(?<=[a-z])!|。")
_REVISION = re.compile(
    r"\b(?:wait|actually|correction|oops|my mistake|I was wrong|on second thought|scratch that"
    r"|(?:that|this|which)(?: is|'s| was) (?:wrong|incorrect|not right))\b",
    re.IGNORECASE,
)
_COURTESY = re.compile(r"(?:I hope|Hope|Let me know|Please let|Feel free|Would you|Is there|If you)\b[^\n]*$")
_SHORT_ANSWER = re.compile(r"\(?(?:[A-HJa-d]|[-+]?\d[\d,./]*%?|\\frac[{}\d]+|(?i:yes|no|true|false))\)?")
_COMPLETE = re.compile(r"(?:^|[.!。])(?:[\s*$`\"'}.]|\\[)\]]|</\w+>?|<\|\w+\|>)*$")
_UNFINISHED = re.compile(r"(?:\b(?:the|a|an|of|to|not|that|and|or|in|by)|[-+=/,(\\^])$|\\[a-z]+$|^$")


class Claim(NamedTuple):
    text: str
    end: int
    enclosed: bool  # in a tag or a box, so surely meant as the answer
    closed: bool = True


def excerpt(reply: str) -> str:
    """The parts of a reply that can hold its answer."""
    if len(reply) > _OPENING + _ENDING:
        reply = reply[:_OPENING].rpartition("\n")[0] + "\n…\n" + reply[-_ENDING:]
    return reply.strip()


def claims(reply: str) -> Iterator[Claim]:
    """The explicit answers in an excerpt, last first."""
    recent = max(len(reply) - _OPENING, 0)  # most replies need no more than this
    for start, stop in ((recent, len(reply)), (0, recent)):
        for cue in reversed([*_CUE.finditer(reply, start, stop + 80)] if start < stop else []):
            if cue.start() < stop:
                claim = {"tag": _tagged, "box": _boxed, None: _stated}[cue.lastgroup](reply, cue.end())
                if claim.text.strip(" .…"):
                    yield claim


def _tagged(reply: str, start: int) -> Claim:
    if end := _TAG_END.search(reply, start):
        return Claim(reply[start : end.start()].strip()[-LONGEST:], end.end(), True)
    rest = reply[start:].strip().removesuffix("<")  # a stop sequence takes the closing tag with it
    mention = "\n" in rest or len(rest) > 80 or rest.startswith("tag")
    return Claim("" if mention else rest, len(reply), True, closed=False)


def _boxed(reply: str, start: int) -> Claim:
    if reply[start : start + 1] != "{":
        return _stated(reply, start)
    depth = 0
    for brace in _BRACE.finditer(reply, start, start + LONGEST):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if depth == 0:
            text = reply[start + 1 : brace.start()].strip()
            # Boxes side by side are one answer with several values.
            if joined := _JOINED_BOX.search(reply, max(start - 60, 0), start):
                before = reply.rfind(r"\boxed{", max(start - LONGEST, 0), joined.start())
                if before >= 0 and (earlier := _boxed(reply, before + 6)).end > joined.start():
                    text = text if earlier.text == text else f"{earlier.text}, {text}"[-LONGEST:]
            return Claim(text, brace.end(), True)
    return Claim("", start, True)


def _stated(reply: str, start: int) -> Claim:
    line = _STATEMENT.match(reply, start, start + LONGEST)
    assert line
    if reply[start - 2 : start] == '":':  # a field of a JSON object
        value = re.match(r'"[^"]*"|[^,}]*', line[1])
        assert value
        return Claim(value[0].replace("\\\\", "\\"), line.start(1) + value.end(), False)
    text = first_sentence(line[1])
    return Claim(text, line.start(1) + len(text), False)


def first_sentence(text: str) -> str:
    end = _SENTENCE_END.search(text)
    return text[: end.start()] if end else text


def conclusion(reply: str) -> str:
    """The last sentence, apart from courtesies. A formula on display belongs to the sentence before it."""
    ending = _COURTESY.sub("", reply[-LONGEST:]).rstrip()
    ending = re.sub(r":\s+|\s*\n\s*(?=\\\]|\$\$)|(?:(?<=\\\[)|(?<=\$\$))\s+", " ", ending)
    return re.split(r"\n|(?<=[.!?。])\s+(?=[A-Z])|。(?=.)", ending)[-1]


def revision(reply: str, end: int) -> str | None:
    """What follows an answer's end, if the reply goes back on it there."""
    rest = reply[end:]
    return rest if _REVISION.search(rest) else None


def is_short_answer(text: str) -> bool:
    """A letter, a number, or yes or no, and nothing else."""
    return len(text) < 60 and bool(_SHORT_ANSWER.fullmatch(plain(text)))


def has_final_answer(answer: str) -> bool:
    """Whether a reply ends in an explicit, complete answer, and so was not cut short."""
    ending = answer[-2 * LONGEST :].strip()
    if is_short_answer(ending):
        return True
    claim = next(claims(ending), None)
    if claim is None or not claim.closed or ending.count(ending[-40:]) > 2:  # a loop can stop on an answer
        return False
    rest = ending[claim.end :]
    if len(rest) > 200 or not _COMPLETE.search(rest) or revision(ending, claim.end):
        return False
    if claim.enclosed or is_short_answer(claim.text):
        return True
    text = plain(claim.text)
    balanced = text.count("{") == text.count("}") and text.count("(") <= text.count(")")
    return balanced and (bool(rest) or (len(text.split()) <= 3 and not _UNFINISHED.search(text)))
