import pytest
from simulated import prose, report, write_lines

import thinkcost

FILLER = [{"tokens": 100 + 7 * n, "answer": "Done.", "correct": True} for n in range(20)]


def outcomes(rows, among=FILLER):
    table = thinkcost.load(rows + among)[: len(rows)]
    return [outcome + "?" * unsure for outcome, unsure in table["outcome", "cut_uncertain"].rows()]


@pytest.mark.parametrize(
    ("row", "outcome"),
    [
        ({"finish_reason": "length", "correct": True, "answer": "4"}, "cut"),
        ({"finish_reason": "FinishReason.MAX_TOKENS"}, "cut"),
        ({"completed": False}, "cut"),
        ({"truncated": True}, "cut"),
        ({"finish_reason": "error", "correct": False}, "error"),
        ({"tokens": None}, "error"),
        ({"error": "timed out", "tokens": None}, "error"),
        ({"error": "expected 5", "answer": "4", "correct": False}, "wrong"),
        ({"finish_reason": "content_filter", "correct": False}, "refused"),
        ({"finish_reason": "tool_calls", "answer": ""}, "ungraded"),
        ({"finish_reason": "stop", "answer": "", "correct": False, "max_tokens": 9000}, "no_answer"),
        ({"finish_reason": "stop", "answer": "", "max_tokens": 500}, "cut"),
        ({"finish_reason": "stop", "answer": "", "max_tokens": 503}, "cut"),
        ({"finish_reason": "stop", "answer": "B", "gold": "B", "tokens": 1, "max_tokens": 1}, "correct"),
        ({"finish_reason": "stop", "answer": "<think>Hm, so", "max_tokens": 9000}, "no_answer"),
        ({"answer": "<think>Hm, so"}, "cut?"),
        ({"answer": prose(400)[:-1] + " and"}, "cut?"),
        ({"answer": prose(400)[:-1] + " and", "max_tokens": 9000}, "ungraded"),
        ({"answer": "", "max_tokens": 9000}, "no_answer"),
        ({"answer": "So it is \\boxed{4}", "gold": "4"}, "correct"),
        ({"answer": "<think>It is \\boxed{4}.</think>\\boxed{5}", "gold": "4"}, "wrong"),
        ({"answer": "\\boxed{5}", "gold": "4", "correct": True}, "correct"),
        ({"answer": "4", "correct": 0.5}, "wrong"),
    ],
)
def test_one_response(row, outcome):
    assert outcomes([{"tokens": 500} | row]) == [outcome]


def test_a_heap_shows_the_real_cap():
    empty = {"tokens": 16384, "max_tokens": 32768, "answer": "", "finish_reason": "stop"}
    assert outcomes([empty]) == ["no_answer"]
    assert outcomes([empty] * 2) == ["cut"] * 2


def test_equal_lengths_are_no_heap_when_the_log_says_that_they_finished():
    others = [{"tokens": 100 + n, "correct": True} for n in range(20)]
    assert outcomes([{"tokens": 4096, "correct": False, "completed": True}] * 5, others) == ["wrong"] * 5
    assert outcomes([{"tokens": 5000, "correct": False, "finish_reason": "stop"}] * 5, others) == ["wrong"] * 5


def test_uncertain_cuts_give_a_range():
    rows = [{"tokens": 100 + n, "correct": True} for n in range(16)] + [{"tokens": 3000, "correct": False}] * 4
    run = report(rows)
    assert run["completion_range"] == [0.8, 1.0] and run["completion"]["value"] == 0.8


def test_the_context_window_is_told_from_the_cap(data):
    table = thinkcost.load(data / "harness/lighteval/aime24")
    assert (table["cut_by"] == "context").sum() == 980


def test_errors_are_counted_but_left_out_of_rates():
    run = report(
        [{"tokens": 10, "correct": True, "finish_reason": "stop"}, {"finish_reason": "error", "correct": False}]
    )
    assert (run["responses"], run["outcomes"]["error"], run["accuracy"]["value"]) == (2, 1, 1)


def test_refusals_and_empty_replies_do_not_grade_a_log():
    endings = [("stop", ""), ("content_filter", ""), ("stop", "Hello.")]
    run = report([{"tokens": 5, "finish_reason": reason, "answer": text} for reason, text in endings])
    assert run["conditional_correctness"] is run["accuracy"] is run["graded_correct"] is None


def test_a_cut_that_the_log_graded_correct_can_be_reconciled():
    result = thinkcost.analyze([{"tokens": 9, "correct": True, "completed": done} for done in (True, False)]).to_dict()
    [run] = result["runs"]
    assert (run["accuracy"]["value"], run["graded_correct"], run["logged_accuracy"]) == (0.5, 2, 1)
    assert any("100.0%" in note for note in result["notes"])


def test_unknown_tokens_are_not_zero_and_estimates_say_so():
    text = prose(300)
    run = report([{"tokens": 400, "answer": text}, {"tokens": 0, "answer": text}, {"answer": text}])
    assert run["mean_tokens"]["value"] == 400 and not run["tokens_estimated"]
    result = thinkcost.analyze([{"answer": text, "correct": True}])
    assert result.to_dict()["runs"][0]["tokens_estimated"] and "~" in result.render()


@pytest.mark.parametrize(
    ("row", "tokens"),
    [
        ({"output_tokens": 90, "reasoning_tokens": 92}, 90),
        ({"output_tokens": 10, "reasoning_tokens": 900}, 910),
        ({"output_tokens": 50, "reasoning_tokens": 20, "input_tokens": 5, "total_tokens": 75}, 70),
        ({"output_tokens": 10, "reasoning_tokens": 900, "input_tokens": 5, "total_tokens": 15}, 10),
        ({"answer_tokens": 10, "reasoning_tokens": 5}, 15),
        ({"prompt_tokens": 5, "total_tokens": 75}, 70),
    ],
)
def test_reasoning_is_counted_once(row, tokens):
    assert thinkcost.load([row])["tokens"].to_list() == [tokens]


def test_a_loop_in_the_reply_after_the_reasoning_is_found():
    trace = prose(200)
    [row] = thinkcost.load(
        [{"trace": trace, "answer": "I will answer now. " * 300, "tokens": 1700, "completed": False}]
    ).to_dicts()
    assert row["looping"] and len(trace) <= row["loop_start"] < len(trace) + 200 and 1300 < row["loop_tokens"] < 1500


@pytest.mark.parametrize(
    ("files", "shared", "names"),
    [
        (["a.jsonl", "b.jsonl"], {}, ["a", "b"]),
        (["x/out.jsonl", "y/out.jsonl"], {}, ["x/out", "y/out"]),
        (["base_seed1.jsonl", "base_seed2.jsonl"], {}, ["base"]),
        (["a.jsonl", "b.jsonl"], {"model": "m"}, ["m (a)", "m (b)"]),
        (["a.jsonl", "b.jsonl"], {"model": "m", "item": None}, ["m"]),
        (["seed1.jsonl", "seed2.jsonl"], {"model": "m"}, ["m"]),
        (["a.jsonl", "b.jsonl"], {"model": "m", "run": "r"}, ["r"]),
    ],
)
def test_what_names_a_run(tmp_path, files, shared, names):
    for file in files:
        write_lines(tmp_path / file, [{"item": n, "tokens": 5} | shared for n in range(3)])
    assert thinkcost.load(tmp_path)["run"].unique(maintain_order=True).to_list() == names


def test_a_folder_with_a_file_for_each_response_is_one_run(tmp_path):
    for n in range(3):
        write_lines(tmp_path / "calls" / f"{n}.json", [{"tokens": 5}])
    assert thinkcost.load(tmp_path)["run"].to_list() == ["calls"] * 3
