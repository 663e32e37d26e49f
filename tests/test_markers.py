import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.grading import records
from thinkcost.measuring.markers import split_reasoning

SCHEMA = {"trace": pl.String, "answer": pl.String}
PAIRS = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<reasoning>", "</reasoning>"),
    ("<thought>", "</thought>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
    ("<seed:think>", "</seed:think>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("analysis", "assistantfinal"),
    ("<|begin_of_thought|>", "<|end_of_thought|>\n\n<|begin_of_solution|>"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("<|channel>thought\n", "<channel|>"),
]


def split(*rows):
    return split_reasoning(pl.DataFrame(rows, SCHEMA, orient="row")).rows()


@pytest.mark.parametrize(("start", "end"), PAIRS)
def test_each_pair_whole_and_with_either_half_missing(start, end):
    assert split(
        (None, f"{start}We add é.{end}\n\n4"),
        (None, f"We add é.{end}4"),
        (None, f"{start}We add"),
        (None, f"{start}We add.{end}"),
        (f"{start}We add.{end}4", None),
        (" kept\n", f"{start}We add.{end}4"),
    ) == [
        ("We add é.", "4", False),
        ("We add é.", "4", False),
        ("We add", "", True),
        ("We add.", "", False),
        ("We add.", "4", False),
        (" kept\n", "4", False),
    ]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("<think>\n\n</think>\n\n4", (None, "4", False)),
        ("<think>a</think> to be honest, 4", ("a", "to be honest, 4", False)),
        ("<think> a </think> <answer>4</answer>", ("a", "<answer>4</answer>", False)),
        ("<think>a</think>4</think>\n", ("a", "4", False)),
        ("<think>a\\end{think>\nIt is 4", ("a", "It is 4", False)),
        ("<think>a</think <answer>4</answer>", ("a", "<answer>4</answer>", False)),
        ("<think>a</ think>\n4", ("a", "4", False)),
        ("<think>a\\end{think}\nb</think>4", ("a\\end{think}\nb", "4", False)),
        ("<think>a</think><think>b</think>4", ("a\nb", "4", False)),
        ("<think>a</think>\n<think>b", ("a\n\nb", "", True)),
        ("<think>a</think>Close it with `</think>`.", ("a", "Close it with `</think>`.", False)),
        ("<think>End with the </think> tag, so", ("End with the </think> tag, so", "", True)),
        ("I need <think> tags.\n</think>\n4", ("I need <think> tags.", "4", False)),
        ("<|begin_of_thought|>a<|begin_of_solution|>4<|end_of_solution|>", ("a", "4", False)),
        ("<|start|>assistant<|channel|>final<|message|>4<|return|>", (None, "4", False)),
    ],
)
def test_odd_replies(reply, expected):
    assert split((None, reply)) == [expected]


@pytest.mark.parametrize(
    "row",
    [
        (None, None),
        (None, ""),
        ("a thought", None),
        (None, " The <think> tag opens a block. "),
        (None, "Strip everything before `</think>` first."),
        (None, "It sits between <think> and </think>, then comes the answer."),
        (None, "The format is <think>...</think>\nand so on"),
        (None, "<answer>B</answer>\n<reasoning>It fits.</reasoning>"),
        (None, "analysis shows that it is 4"),
        (None, "analysisResult = run()"),
        ("<think>kept</think>", "4"),
    ],
)
def test_left_alone(row):
    assert split(row) == [(*row, False)]


def test_a_lone_trace_does_not_invent_an_empty_reply():
    assert split(("<think>a</think>\n", None)) == [("a", None, False)]


def slowly(reply):
    if reply is None:
        return None, None, False
    thought, closed, answer = reply.removeprefix("<think>").partition("</think>")
    if closed or reply.startswith("<think>"):
        return thought.strip() or None, answer.strip(), not closed
    return None, reply, False


prose = st.text("xy é中\n<>/$1", max_size=30)
replies = st.tuples(st.sampled_from(["", "<think>"]), prose, st.sampled_from(["", "\n</think>"]), prose)


@given(st.lists(st.none() | replies.map("".join), max_size=8))
def test_agrees_with_plain_string_methods_and_leaves_its_input_alone(texts):
    batch = pl.DataFrame({"trace": [None] * len(texts), "answer": texts}, SCHEMA).with_row_index()
    assert split_reasoning(batch).rows() == [(row, *slowly(text)) for row, text in enumerate(texts)]
    assert batch["answer"].to_list() == texts


def test_sky_t1_generations_that_never_end_their_thought(data):
    rows = split(*[(None, row["code"][0]) for _, row in records(data / "studies/sky-t1", "*.jsonl.gz")])
    assert sum(unclosed for _, _, unclosed in rows) == 84
    assert not any("_of_thought|>" in trace or "_of_solution|>" in answer for trace, answer, _ in rows)
