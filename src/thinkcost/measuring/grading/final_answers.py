"""Find where a reply states its answer. Only its head and tail are read, so a long reply is no slower."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick, Implementation

from thinkcost.measuring.grading import languages
from thinkcost.measuring.grading.notation import plain

MAX_STATEMENT_CHARS = 500
_HEAD_CHARS, _TAIL_CHARS = 300, 4000
_MAX_CUES = 12  # a looping reply can have hundreds

_IS = r"(?:\s(?:to|for)\s[^\n.:]{1,40}?)?[*\s]{1,4}(?:is|are|would be|should be|must be|will be)\b"
_FOREIGN_ANSWER = rf"(?<![a-zа-я])(?:{languages.ANSWER_WORDS})(?: ?(?:{languages.FINAL_OR_CORRECT}))?"
# A cue is the text that introduces an answer: a tag, a box, "####" or words such as "the answer is".
_CUE = re.compile(
    r"(?P<tag><(?:final[_ ]?)?answer>|<solution>|<\|begin_of_box\|>)"
    r"|(?P<box>\\(?:boxed|fbox|framebox)\b ?)"
    r"|#### ?(?=\$?-?[\d,./]{1,40}[ \t]*(?:\n|$))"
    rf"|(?<![/a-z])(?:answer|(?:correct|right) (?:option|choice))(?:{_IS}|[*\"'}} ]{{0,3}}[:：=])"
    r"|(?:(?<=final )|(?<=# )|(?<=\*\*))answer\**(?= *\n)"
    r"|(?<=\n)(?-i:A): (?=\$?-?[\d,./]{1,40}\Z)"  # the last line of a solution in GSM8K's own files
    rf"|{_FOREIGN_ANSWER}(?:\**(?:{languages.IS})|[*\"'}} ]{{0,3}}:|[】\]]|\**(?= *\n))|答:|故[选選]",
    re.IGNORECASE,
)
# Every cue starts with one of these. Finding them first is many times as fast as a scan with the pattern.
_CUE_STARTS = AhoCorasick(
    rf"<|\boxed|\fbox|\framebox|####|answer|correct |right |a: |答:|故|{languages.ANSWER_WORDS}".split("|"),
    implementation=Implementation.DFA,
)
_JSON_FIELD = re.compile(
    rf"""(?i)["'](?:final[_ ]?)?(?:answer(?:[_ ]?(?:choice|letter))?|{languages.ANSWER_WORDS})["']\s*:\s*"""
    r"""("(?:\\.|[^"\\])*"|'[^']*'|\[[^\]]*\]|[^,}\n]*)"""
)
_TAG_END = re.compile(r"</(?:a|f|s|$)[\w ]{0,12}>?|</$|<\|end_of_box\|>|<(?:final[_ ]?)?answer>", re.IGNORECASE)
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_BETWEEN_BOXES = re.compile(r"\}(?:[\s$,]|\\[ ,()]|\\quad|\\text\{|\}|and|or|[a-z] ?=){1,20}\\boxed ?$")
_FIRST_LINE = re.compile(r"[\s:：*]*(\\\[.*?\\\]|\$\$.*?\$\$|(?:(?!</|<\||<[a-z_]{3,}>)[^\n])*)", re.DOTALL)
_FIRST_STEP = re.compile(r"1\. \S|\w+ 1:")  # under the heading "Answer", a whole solution may follow
_SENTENCE_END = re.compile(r"(?<!Dr|Mr|St|Rs|\.\.)(?<!Mrs)\.[*\"]*(?:\s|$)|(?<=[a-z\d])!(?=$| [A-Z])|[?。]")
# The full stops in "B. Paris" and "John F. Kennedy" do not end a sentence.
_INITIAL = re.compile(r"\b[A-Z]\.(?: (?!Wait|No\b|But|Actually)[^\s.]{1,30}\.?){1,4}$")
_CORRECTION = re.compile(
    r"(?:^|[.,!]|\bbut|\bno|\bis|'s)[\s*]{0,4}\b(?:wait|actually|correction|oops)\b"
    rf"|(?:^|[.,!。]) ?{languages.WAIT}"
    r"|\b(?:my mistake|I made an? (?:mistake|error)|I was wrong|on second thought|scratch that"
    r"|(?:but|however)\b[^\n]{0,80}?\b(?:it is|it's|statement is|I choose|I pick|go with)"
    r"(?= [*$(\\]*(?:-?\d|(?-i:[A-J])\b|true|false|option))"
    r"|(?:that|this|which)(?: is|'s| was) (?:wrong|incorrect|not right))\b",
    re.IGNORECASE | re.MULTILINE,
)
_SUPPOSED = re.compile(
    rf"(?i)(?:\b(?:if|whether|suppose|assume|(?:may|might|could) (?:think|say))\b|{languages.IF})[^.。,:;\n]*$"
    r"|\b(?:each|every|per|wrong|incorrect|falsche) (?:correct )?$"  # "each wrong answer is 2 points"
)
CONCLUDES = re.compile(r"(?:So|Thus|Therefore|Hence)\b")
_NAMES_RESULT = re.compile(r"(?i)\b(?:result|total|equals|equal to)\b")
_POLITE_CLOSING = re.compile(r"(?:I hope|Hope|Let me know|Please let|Feel free|Would you|Is there|If you)\b[^\n]*$")
_BARE_ANSWER = re.compile(r"\(?(?:[A-HJa-d]|[-+]?\d[\d,./]*%?|\\frac\{\d+\}\{\d+\}|(?i:yes|no|true|false))\)?")
_COMPLETE_ENDING = re.compile(r"(?:^|[.!。])(?:[\s*$`\"'}.]|\\[)\]]|</\w+>?|<eoa>|<\|\w+\|>)*$")
_CUT_ENDING = re.compile(r"(?:\b(?:the|a|an|of|to|not|that|and|or|in|by|is|are)|[-+=/,(\\^])$|\\[a-z]+$|^$")


class Statement(NamedTuple):
    """The text that follows a cue."""

    text: str
    end: int  # its position in the reply
    enclosed: bool  # in a tag or a box, so it is surely meant as the answer
    closed: bool = True  # False if the closing tag is missing


def head_and_tail(reply: str) -> str:
    """Drop the middle of a long reply, and write the digits of the rest in ASCII."""
    if len(reply) > _HEAD_CHARS + _TAIL_CHARS:
        reply = reply[:_HEAD_CHARS].rpartition("\n")[0] + "\n…\n" + reply[-_TAIL_CHARS:]
    return languages.with_ascii_digits(reply).strip()


def answer_statements(reply: str) -> Iterator[Statement]:
    """The answer statements in a reply, last first."""
    # In a JSON reply the field decides, whatever the other fields say.
    if (
        reply.rstrip("`\n ").endswith("}")
        and (fields := [*_JSON_FIELD.finditer(reply)])
        and not _box_after(reply, fields[-1].end())
    ):
        yield Statement(_json_value(fields[-1][1]), len(reply), enclosed=True)
    for cue in itertools.islice(_cues(reply), _MAX_CUES):
        read = {"tag": _in_tag, "box": _in_box, None: _in_prose}[cue.lastgroup]
        statement = read(reply, cue.end())
        if statement.text.strip(" .…") and (statement.enclosed or _is_asserted(reply, cue, statement)):
            yield statement


def _box_after(reply: str, position: int) -> bool:
    return r"\boxed" in reply[position:]


def _json_value(value: str) -> str:
    """A string without its escapes, or a list of strings as "A, C". Models often leave LaTeX unescaped."""
    if re.match(r"""\[\s*["']""", value):
        value = re.sub(r"""["']""", "", value[1:-1])
    value = re.sub(r"\\u([0-9a-fA-F]{4})", lambda code: chr(int(code[1], 16)), value.strip("\"' \n"))
    return re.sub(r'\\([\\"])', r"\1", value)[:MAX_STATEMENT_CHARS]


def _cues(reply: str) -> Iterator[re.Match[str]]:
    """Last first. Most replies have their cue near the end, so that is searched first."""
    tail = len(reply) - _HEAD_CHARS if len(reply) > 2 * _HEAD_CHARS else 0
    yield from reversed(_cues_from(reply, tail))
    if tail:
        yield from (cue for cue in reversed(_cues_from(reply, 0)) if cue.start() < tail)


def _cues_from(reply: str, first: int) -> list[re.Match[str]]:
    # Each character keeps its place: İ is the one letter whose small form is longer, and half a surrogate becomes "?".
    lowered = reply[first:].replace("İ", "i").lower().encode(errors="replace").decode()
    cues: list[re.Match[str]] = []
    for start in sorted([first + at for _, at, _ in _CUE_STARTS.find_matches_as_indexes(lowered, overlapping=True)]):
        if (not cues or start >= cues[-1].end()) and (cue := _CUE.match(reply, start)):
            cues.append(cue)
    return cues


def _is_asserted(reply: str, cue: re.Match[str], statement: Statement) -> bool:
    """Neither "if the answer is 4" nor "the answer is 4?" gives an answer."""
    supposed = _SUPPOSED.search(reply, max(cue.start() - 30, 0), cue.start())
    return not supposed and not reply.startswith("?", statement.end)


def _in_tag(reply: str, start: int) -> Statement:
    if end := _TAG_END.search(reply, start):
        return Statement(reply[start : end.start()].strip()[-MAX_STATEMENT_CHARS:], end.end(), enclosed=True)
    rest = reply[start:].strip().removesuffix("<")  # a stop sequence removes the closing tag
    only_mentioned = "\n" in rest or len(rest) > 80 or rest.startswith("tag")
    return Statement("" if only_mentioned else rest, len(reply), enclosed=True, closed=False)


def _in_box(reply: str, start: int, boxes_left: int = _MAX_CUES) -> Statement:
    if reply[start : start + 1] != "{":
        return _in_prose(reply, start)
    depth = 0
    for brace in _BRACE.finditer(reply, start, start + MAX_STATEMENT_CHARS):
        depth += (brace[0] == "{") - (brace[0] == "}")
        if depth == 0:
            text = reply[start + 1 : brace.start()].strip()
            # Boxes side by side are one answer with several values.
            if boxes_left and (joined := _BETWEEN_BOXES.search(reply, max(start - 60, 0), start)):
                before = reply.rfind(r"\boxed{", max(start - MAX_STATEMENT_CHARS, 0), joined.start())
                if before >= 0 and (earlier := _in_box(reply, before + 6, boxes_left - 1)).end > joined.start():
                    text = text if earlier.text == text else f"{earlier.text}, {text}"[-MAX_STATEMENT_CHARS:]
            return Statement(text, brace.end(), enclosed=True)
    return Statement("", start, enclosed=True)


def _in_prose(reply: str, start: int) -> Statement:
    line = _FIRST_LINE.match(reply, start, start + MAX_STATEMENT_CHARS)
    assert line
    if reply[start - 2 : start] == '":':  # a field of a JSON object
        value = re.match(r'"[^"]*"|[^,}]*', line[1])
        assert value
        return Statement(_json_value(value[0]), line.start(1) + value.end(), enclosed=False)
    if "\n" in reply[start : line.start(1)] and _FIRST_STEP.match(line[1]) and "\n" in reply[line.end() :]:
        return Statement("", start, enclosed=False)
    text = first_sentence(line[1])
    return Statement(text, line.start(1) + len(text), enclosed=False)


def first_sentence(text: str) -> str:
    for end in _SENTENCE_END.finditer(text):
        if not _INITIAL.match(text, max(end.start() - 1, 0)):
            return text[: end.start()]
    return text


def sentences(text: str) -> list[str]:
    return re.split(r"\n|(?<=[.!?。])\s+(?=[A-ZÀ-ÞА-Я가-힣])|。(?=.)", text)


def last_sentence(reply: str) -> str:
    """The last sentence before any polite closing, or "" if it is cut. A displayed formula is part of it."""
    lines = filter(None, map(str.strip, reply[-MAX_STATEMENT_CHARS:].splitlines()))
    ending = _POLITE_CLOSING.sub("", "\n".join(lines)).rstrip()
    ending = re.sub(r":\s+|\n(?=\\\]|\$\$)|(?:(?<=\\\[)|(?<=\$\$))\s+", " ", ending)
    sentence = sentences(ending)[-1]
    cut = sentence.count("{") > sentence.count("}") or (len(reply) > 200 and sentence[-1:].islower())
    return "" if cut else sentence


def without_closing_remarks(reply: str) -> str:
    """Drop remarks that hold no number from after a conclusion: "So it is 18. That was fun." """
    remarks = re.search(r"(?<=[\d.*])\s*\n[^\d]+$|(?<=\.) [A-Z][^\d]+$", reply[-300:])
    if not remarks or re.search(r"(?i)\b(?:but|however|so|thus|therefore|contradict\w*|impossible)\b", remarks[0]):
        return reply
    rest = reply.removesuffix(remarks[0])
    conclusion = last_sentence(rest)
    return rest if CONCLUDES.match(conclusion) or _NAMES_RESULT.search(conclusion) else reply


def correction_after(reply: str, end: int) -> str | None:
    """The text after an answer, if the reply takes the answer back there."""
    rest = reply[end:]
    return rest if _CORRECTION.search(rest) else None


def is_bare_answer(text: str) -> bool:
    """Whether the text is only a letter, a number, or yes or no."""
    return len(text) < 60 and bool(_BARE_ANSWER.fullmatch(plain(text)))


def has_final_answer(text: str) -> bool:
    """Whether a reply ends in a complete answer, which shows that it was not cut."""
    ending = languages.with_ascii_digits(text[-2 * MAX_STATEMENT_CHARS :]).strip()
    if is_bare_answer(ending):
        return True
    statement = next(answer_statements(ending), None)
    looping = ending.count(ending[-40:]) > 2  # a cut loop can end in an answer by chance
    if statement is None or not statement.closed or looping:
        return False
    rest = ending[statement.end :]
    if len(rest) > 200 or not _COMPLETE_ENDING.search(rest) or correction_after(ending, statement.end):
        return False
    if statement.enclosed or is_bare_answer(statement.text):
        return True
    answer = plain(statement.text)
    balanced = answer.count("{") == answer.count("}") and answer.count("(") <= answer.count(")")
    return balanced and (bool(rest) or (len(answer.split()) <= 3 and not _CUT_ENDING.search(answer)))
