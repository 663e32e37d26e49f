"""Tell a reply that gives no answer from one whose answer we cannot read. Only the first is the model's fault."""

import re

from thinkcost.measuring.grading import languages
from thinkcost.measuring.grading.final_answers import CONCLUDES, MAX_STATEMENT_CHARS, sentences

_SAYS_NONE = re.compile(
    r"(?i)\bI(?:'m| am)? (?:cannot|can't|can not|could not|couldn't|unable to|not able to|don't know|do not know)"
    r"|\bI give up|\b(?:cannot|can't) be (?:determined|answered|solved)"
    r"|\b(?:impossible|not possible) to (?:determine|answer|solve)"
    r"|\bno (?:idea|(?:correct |valid |real )?(?:answer|solution|option))|\b(?:not enough|insufficient) information"
    r"|\bnone of the(?:se| (?!other|remaining)\w+)?(?: answer)? ?(?:options|choices|answers)"
    r"|\bnot (?:\w+ )?(?:in|among|one of) the (?:\w+ ){0,2}(?:options|choices)"
    rf"|^\W*(?:none|null|n/a|unknown|undefined|does not exist)\W*$|{languages.NONE}"
)
_OPEN_END = re.compile(r"(?:\b(?:the|a|an|of|to|that|and|or|by|is|are)|[-+=/,:(\[{\\^]|\\[a-z]+|<[A-Za-z]*|<answer>)$")
_STILL_WORKING = re.compile(r"(?:But |So,? )?(?:[Ww]ait|Hmm|Alternatively|[Mm]aybe|[Ll]et me (?!know)|[Ll]et['’]s)")
_BRACKETS = [("{", "}"), ("(", ")"), (r"\[", r"\]")]
# Thai is written without full stops.
_ENDS_IN_WORD = re.compile(r"(?![\u0e00-\u0e7f])[^\W\dA-Z]$")


def says_none(text: str) -> bool:
    """Whether the text says that there is no answer, or that the model has none."""
    return bool(_SAYS_NONE.search(text))


def breaks_off(reply: str) -> bool:
    """Whether a reply stops in the middle of a sentence, a formula, a loop or its thinking."""
    ending = reply[-MAX_STATEMENT_CHARS:]
    line = ending.rpartition("\n")[2]
    if not re.search(r"\w", ending) or _OPEN_END.search(line[-20:]) or ending.count(ending[-40:]) > 2:
        return True
    if line.startswith("#") or any(line.rfind(left) > line.rfind(right) for left, right in _BRACKETS):
        return True
    *earlier, last = sentences(ending)
    if _ENDS_IN_WORD.search(last[-1:]) and len(reply) > 200 and re.search(r"\.\s|。", reply):
        return not (CONCLUDES.match(last) and re.search(r"\d|\b[A-H]\b", last))  # only its full stop may be missing
    # A short reply may begin with "Let's see" and then answer.
    return any(map(_STILL_WORKING.match, [*earlier[-3:], last] if len(reply) > 1000 else [last]))


def gives_no_answer(reply: str) -> bool:
    """For a reply in which we found no answer: whether it plainly has none."""
    return breaks_off(reply) or any(map(says_none, sentences(reply[-MAX_STATEMENT_CHARS:])[-2:]))
