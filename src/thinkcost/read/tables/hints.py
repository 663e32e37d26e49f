"""What the words in a column's name suggest. A name is only a hint: the column's values must bear it out."""

import re
from functools import lru_cache

from thinkcost.read.cells import ColumnPath
from thinkcost.read.names import plain, usual_field
from thinkcost.vocabulary import MODEL_NAME, word_set, words_of

# Another model's or a program's work on the response.
JUDGE = word_set(
    "judge judgment judgement grader grading critic critique verifier evaluator evaluation feedback rubric "
    "review reviewer monitor annotator annotation comment justification"
)
GOLD = word_set("gold golden truth gt groundtruth expected target reference ref label ideal canonical")
_GOLD_IF_ANSWER = word_set("standard right true correct")  # as in `true_answer`; alone they say nothing
GRADE = word_set(
    "correct correctness correctly pass passed acc accuracy accurate match matched matche em solved resolved right"
)
LOOSE_GRADE = word_set(
    "score reward grade graded result verdict outcome eval success successful label mark rating ok r"
)
NOT_A_GRADE = word_set(
    "format formatted length len confidence prob probability logprob parse parsed parser parsing valid syntax json "
    "extraction compile compiled count num n total avg average mean best max min tag penalty advantage weight "
    "similarity bleu rouge f relevance groundedness fluency coherence faithfulness toxicity difficulty inspection "
    "id index idx answer option choice threshold possible time duration latency efficiency"
)
_NAMES_THE_ANSWER = word_set("answer label option choice")
ID = word_set("id idx index no number num uid uuid")
SAMPLE = word_set(
    "sample seed repeat rep repetition trial attempt epoch rollout iteration iter replicate round run try"
)
AGGREGATE = word_set("avg average mean median std stdev min p percentile cumulative running far overall sum")

_ERROR = word_set("error err exception traceback stderr warning")
_TRACE = word_set("reasoning thinking thought think trace cot scratchpad")
_EXTRACT = word_set("extracted extraction extract parsed pred predicted prediction guess")
_REPLY = word_set(
    "response resp completion generation generated gen reply replie output out actual continuation assistant"
)
_PROMPT = word_set(
    "prompt question problem query querie instruction input context passage document doc option choice system user "
    "task history request article source src description test demo demonstration shot retrieved chunk"
)
_VAGUE = word_set("answer ans solution rationale explanation analysis text content result code message raw value final")
_ABOUT = word_set(
    "at id url path file name type format status reason time timestamp hash version length len date count"
)
_OWN = word_set("generator model llm ai agent lm bot gpt student")

_TOKEN = word_set("token tok")
_NOT_A_COUNT = AGGREGATE | word_set(
    "per rate ratio speed latency time ms s sec second price cost usd prob logprob entropy char word percent pct "
    "throughput saved remaining diff delta efficiency first audio image accepted rejected miss gold reference target"
) - {"ss"}
_CAP = word_set("max maximum limit cap budget")
_INPUT = word_set("input prompt in sent context question")
_OUTPUT = word_set("output out completion generated generation gen new response resp received candidate decode decoded")
_FILLER = _TOKEN | word_set("n num number count of len length no")


def is_judges(path: ColumnPath) -> bool:
    """A list called `evaluations` holds the responses, so only the last two steps can make a column a judge's."""
    own, *outer = (set(words_of(step)) for step in path[::-1][:2])
    return bool(own & JUDGE or outer and outer[0] & JUDGE - word_set("evaluation annotation"))


@lru_cache(maxsize=4096)
def text_hint(path: ColumnPath) -> str | None:
    """One of reply, trace, extract (an answer taken from a reply), vague, gold, prompt, error, judge and about."""
    steps = [step for step in path if not step.isdecimal()] or ["*"]
    if is_judges(tuple(steps)):
        return "judge"
    own = _text_hint(steps[-1])
    outer = _text_hint(steps[-2].rpartition(".")[2]) if len(steps) > 1 else None
    if outer == "gold" and own != "prompt" or outer in ("reply", "trace", "error") and own == "vague":
        return "extract" if outer == "reply" and "answer" in words_of(steps[-1]) else outer
    return outer if outer == "prompt" and own == "vague" and "answer" not in words_of(steps[-1]) else own


def _text_hint(name: str) -> str | None:
    words = words_of(name)
    every, last = set(words), set(words[-1:])
    usual, rank = usual_field(name) or (None, 0)
    if usual in ("gold", "prompt", "trace", "error"):
        return usual
    if usual == "answer" and rank < 2:
        return "reply"
    if last & _ABOUT:
        return "about"
    if every & _ERROR:
        return "error"
    if (every & GOLD or every & _GOLD_IF_ANSWER and len(words) > 1) and not every & (_EXTRACT | _OWN):
        return "gold"
    if every & _EXTRACT or plain(name) in ("modelanswer", "finalanswer"):
        return "extract"
    named_for_model = MODEL_NAME.search(name) and (name.endswith(")") or not every & _PROMPT)
    for some in (last, every):  # in "response_prompt" and "prompt_response", the last word says what it is
        for hint, vocabulary in (("trace", _TRACE), ("reply", _REPLY), ("prompt", () if named_for_model else _PROMPT)):
            if not some.isdisjoint(vocabulary):
                return hint
    if named_for_model or every & _OWN and every & _VAGUE:
        return "reply"
    return "vague" if every & _VAGUE else None


@lru_cache(maxsize=4096)
def count_hint(path: ColumnPath) -> str | None:
    """The field that a column of numbers seems to hold; or `some_tokens`, if it does not say which tokens."""
    steps = [step for step in path if not step.isdecimal()] or ["*"]
    if is_judges(tuple(steps)):
        return None
    own = set(words_of(re.sub(r"\(.*\)", "", steps[-1]))) - ({"ids"} if path[-1] == "length" else set())
    outer = set(words_of(steps[-2].rpartition(".")[2])) if len(steps) > 1 else set()
    if outer & _NOT_A_COUNT:
        return None
    usual = (usual_field(steps[-1]) or ("",))[0]
    in_usage = outer & (_TOKEN | {"usage"}) and own <= _INPUT | _OUTPUT | _TRACE | word_set("total cached")
    if usual.endswith(("_tokens", "_budget")) or usual == "tokens" and not own <= _FILLER:
        return usual
    if own & _NOT_A_COUNT or not (own & _TOKEN or in_usage or path[-1] == "length" and outer & _TOKEN):
        return "thinking_budget" if own & _TRACE and "budget" in own else None
    if own <= _FILLER:  # as in prompt.tokens
        own |= outer & (_INPUT | _TRACE | _CAP)
    if own & _CAP:
        return "thinking_budget" if own & _TRACE else None if own & _INPUT else "max_tokens"
    if own & word_set("cache cached"):
        return "cache_write_tokens" if own & word_set("write creation written") else "cached_tokens"
    for hint, vocabulary in (
        ("answer_tokens", {"non", "visible"}),
        ("reasoning_tokens", _TRACE),
        ("input_tokens", _INPUT),
        ("tokens", _OUTPUT),
        ("answer_tokens", word_set("answer content solution final")),
        ("total_tokens", word_set("total all used usage")),
    ):
        if own & vocabulary:
            return hint
    return "tokens" if own <= _FILLER else "some_tokens"


@lru_cache(maxsize=4096)
def grade_hint(path: ColumnPath) -> int | None:
    """How sure the name is of being a grade's: 0 is the surest, and from 2 on it may as well be a reward or a mark."""
    steps = [step for step in path if not step.isdecimal() or step == path[0]]
    usual, rank = usual_field(steps[-1]) or (None, 0)
    if usual == "correct":
        return rank
    words = words_of(steps[-2] if steps[-1] == "value" and len(steps) > 1 else steps[-1])
    own = set(words)
    if own & GRADE and (words[-1] in GRADE or words[0] == "is"):  # `answer_correct`, unlike `correct_answer`
        own -= _NAMES_THE_ANSWER
    if usual or own & NOT_A_GRADE or own & GRADE and own & _NAMES_THE_ANSWER:
        return None
    in_a_grade = len(steps) > 1 and own & {"success", "ok"} and set(words_of(steps[-2])) & (JUDGE | {"grade", "eval"})
    return 1 if own & GRADE or in_a_grade else 3 if own & (LOOSE_GRADE | JUDGE) else None
