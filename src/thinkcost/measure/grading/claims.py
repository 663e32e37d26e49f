"""Find where a reply states its answer. Only its end and its opening are read, so length costs nothing."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from thinkcost.measure.grading.notation import plain

LONGEST = 500  # characters in one answer
_OPENING, _ENDING = 300, 4000
_MOST_CUES = 12  # a loop can hold hundreds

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
_TAG_END = re.compile(r"</(?:a|f|s|$)[\w ]{0,12}>?|</$|<\|end_of_box\|>|<(?:final[_ ]?)?answer>", re.IGNORECASE)
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_JOINED_BOX = re.compile(r"\}(?:[\s$,]|\\[ ,()]|\\quad|\\text\{|\}|and|or|[a-z] ?=){1,20}\\boxed ?$")
_STATEMENT = re.compile(r"[\s:：*]*(\\\[.*?\\\]|\$\$.*?\$\$|(?:(?!</)[^\n])*)", re.DOTALL)
_SENTENCE_END = re.compile(r"(?<!Dr|Mr|St)(?<!Mrs)\.[*\"]*(?:\s|$)|(?<=[a-z\d])!(?=$| [A-Z])|[?。]")
_INITIAL = re.compile(r"\b[A-Z]\.(?: (?!Wait|No\b|But|Actually)[^\s.]{1,30}\.?){1,4}$")
_REVISION = re.compile(
    r"(?:^|[.,!]|\bbut|\bno|\bis|'s)[\s*]{0,4}\b(?:wait|actually|correction|oops)\b"
    r"|\b(?:my mistake|I made an? (?:mistake|error)|I was wrong|on second thought|scratch that"
    r"|(?:but|however)\b[^\n]{0,80}?\b(?:it is|it's|statement is|I choose|I pick|go with)"
    r"(?= [*$(\\]*(?:-?\d|(?-i:[A-J])\b|true|false|option))"
    r"|(?:that|this|which)(?: is|'s| was) (?:wrong|incorrect|not right))\b",
    re.IGNORECASE | re.MULTILINE,
)
_SUPPOSED = re.compile(r"(?i)\b(?:if|whether|suppose|assume|(?:may|might|could) (?:think|say))\b[^.,:;\n]*$")
_COURTESY = re.compile(r"(?:I hope|Hope|Let me know|Please let|Feel free|Would you|Is there|If you)\b[^\n]*$")
_SHORT_ANSWER = re.compile(r"\(?(?:[A-HJa-d]|[-+]?\d[\d,./]*%?|\\frac\{\d+\}\{\d+\}|(?i:yes|no|true|false))\)?")
_COMPLETE = re.compile(r"(?:^|[.!。])(?:[\s*$`\"'}.]|\\[)\]]|</\w+>?|<\|\w+\|>)*$")
_UNFINISHED = re.compile(r"(?:\b(?:the|a|an|of|to|not|that|and|or|in|by|is|are)|[-+=/,(\\^])$|\\[a-z]+$|^$")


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
    for cue in itertools.islice(_cues(reply), _MOST_CUES):
        claim = {"tag": _tagged, "box": _boxed, None: _stated}[cue.lastgroup](reply, cue.end())
        if claim.text.strip(" .…") and (claim.enclosed or _asserted(reply, cue, claim)):
            yield claim


def _cues(reply: str) -> Iterator[re.Match[str]]:
    recent = max(len(reply) - _OPENING, 0)  # most replies need no more than this
    yield from reversed([*_CUE.finditer(reply, recent)])
    if recent:
        yield from reversed([cue for cue in _CUE.finditer(reply) if cue.start() < recent])


def _asserted(reply: str, cue: re.Match[str], claim: Claim) -> bool:
    """Neither "if the answer is 4" nor "the answer is 4?" gives an answer."""
    supposed = _SUPPOSED.search(reply, max(cue.start() - 30, 0), cue.start())
    return not supposed and not reply.startswith("?", claim.end)


def _tagged(reply: str, start: int) -> Claim:
    if end := _TAG_END.search(reply, start):
        return Claim(reply[start : end.start()].strip()[-LONGEST:], end.end(), True)
    rest = reply[start:].strip().removesuffix("<")  # a stop sequence takes the closing tag with it
    mention = "\n" in rest or len(rest) > 80 or rest.startswith("tag")
    return Claim("" if mention else rest, len(reply), True, closed=False)


def _boxed(reply: str, start: int, most: int = _MOST_CUES) -> Claim:
    if reply[start : start + 1] != "{":
        return _stated(reply, start)
    depth = 0
    for brace in _BRACE.finditer(reply, start, start + LONGEST):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if depth == 0:
            text = reply[start + 1 : brace.start()].strip()
            # Boxes side by side are one answer with several values.
            if most and (joined := _JOINED_BOX.search(reply, max(start - 60, 0), start)):
                before = reply.rfind(r"\boxed{", max(start - LONGEST, 0), joined.start())
                if before >= 0 and (earlier := _boxed(reply, before + 6, most - 1)).end > joined.start():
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
    """The stops in "B. Paris" and "John F. Kennedy" do not end it."""
    for end in _SENTENCE_END.finditer(text):
        if not _INITIAL.match(text, max(end.start() - 1, 0)):
            return text[: end.start()]
    return text


def conclusion(reply: str) -> str:
    """The last sentence apart from courtesies, if complete. A displayed formula belongs to its sentence."""
    lines = filter(None, map(str.strip, reply[-LONGEST:].splitlines()))
    ending = _COURTESY.sub("", "\n".join(lines)).rstrip()
    ending = re.sub(r":\s+|\n(?=\\\]|\$\$)|(?:(?<=\\\[)|(?<=\$\$))\s+", " ", ending)
    sentence = re.split(r"\n|(?<=[.!?。])\s+(?=[A-Z])|。(?=.)", ending)[-1]
    broken_off = sentence.count("{") > sentence.count("}") or (len(reply) > 200 and sentence[-1:].islower())
    return "" if broken_off else sentence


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
