import json

import polars as pl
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
        ({"finish_reason": "stop", "answer": "<think>Hm, so", "max_tokens": 9000}, "cut"),
        ({"finish_reason": "stop", "answer": "<think>Hm, so.</think>", "max_tokens": 9000}, "no_answer"),
        ({"finish_reason": "stop", "trace": prose(400) + " So the", "answer": ""}, "cut"),
        ({"finish_reason": "stop", "trace": prose(400) + " It is \\boxed{4}", "answer": ""}, "no_answer"),
        ({"finish_reason": "stop", "trace": "all is ready", "answer": "", "tokens": 4}, "no_answer"),
        ({"answer": "<think>Hm.\\end{think}\n<answer>4</answer>", "gold": "4"}, "correct"),
        ({"answer": "<think>Hm.\n\nSo it is \\boxed{5}.", "gold": "4"}, "wrong"),
        ({"answer": "<think>Hm.\n\nউত্তর \\boxed{4} ডলার।", "correct": True}, "correct"),
        ({"answer": "<think>Hm.\n\nSo it is \\boxed{4}.", "gold": "4", "finish_reason": "length"}, "cut"),
        ({"answer": prose(400) + '\nAction: Answer("None of them")'}, "ungraded"),
        ({"answer": prose(400) + "\nE) None of these"}, "ungraded"),
        ({"answer": prose(400) + " ดังนั้นจึงถูกต้อง"}, "ungraded"),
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


def notes(source, **options):
    return " ".join(thinkcost.analyze(source, **options).to_dict()["notes"])


def test_empty_replies_with_no_counts_may_be_cuts_and_count_against_accuracy():
    rows = [
        {"item": n, "answer": prose(150, n) + " The answer is 4." if n < 15 else "", "gold": "4"} for n in range(20)
    ]
    run = report(rows)
    assert (run["completion_range"], run["accuracy"]["value"], run["outcomes"]["error"]) == ([0.75, 1], 0.75, 0)
    assert report([row | {"finish_reason": "stop"} for row in rows])["completion_range"] == [1, 1]


def test_a_stop_while_thinking_is_not_blamed_on_the_cap():
    done = [{"trace": prose(80, n), "answer": "4", "tokens": 100 + n, "correct": True} for n in range(20)]
    stopped = [{"trace": prose(60, n)[:-1], "answer": "", "tokens": 70 + n, "correct": False} for n in range(20)]
    rows = [row | {"finish_reason": "stop"} for row in done + stopped]
    run = report(rows)
    assert (run["completion_range"], run["cap"]) == ([0.5, 0.5], None)
    assert "a higher cap will not help" in run["findings"][0]["remedy"]
    assert "20 responses stopped while thinking" in notes(rows)


@pytest.mark.parametrize(("end", "outcome"), [("", "cut"), (".", "ungraded")])
def test_a_small_cap_shows_in_equal_lengths_that_end_in_mid_sentence(end, outcome):
    short = [{"answer": f"It is {n}.", "tokens": 5, "finish_reason": "stop"} for n in range(10)]
    long = [{"answer": prose(15, n)[:-1] + end, "tokens": 20, "finish_reason": "stop"} for n in range(5)]
    assert outcomes(long, short) == [outcome] * 5
    assert outcomes(long, [row | {"answer": "it is so"} for row in short]) == ["ungraded"] * 5


def test_a_reply_that_lacks_what_the_others_end_with_was_aborted():
    others = [row | {"finish_reason": "stop"} for row in FILLER]
    assert outcomes([{"answer": "The table is:   "}, {"answer": "It is done."}], others) == ["cut?", "ungraded"]
    assert outcomes([{"answer": "The table is:   "}]) == ["ungraded"]


def test_a_heap_in_the_length_of_texts_shows_a_cap():
    def rows(words):
        return [{"answer": prose(words(n), n) + " and" * (n >= 4), "correct": False} for n in range(20)]

    assert outcomes(rows(lambda n: 100), []) == ["cut?"] * 20
    assert outcomes(rows(lambda n: 50 + 5 * n), [])[:4] == ["wrong"] * 4


@pytest.mark.parametrize("trace", [None, "Let me see."])
def test_a_loop_of_closing_tags_is_a_loop(trace):
    row = {"trace": trace, "answer": "I should copy the text.\n</think>\n" * 200}
    [row] = thinkcost.load([row]).to_dicts()
    assert (row["outcome"], row["looping"]) == ("cut", True) and row["loop_tokens"] > 0.9 * row["tokens"]


def test_malformed_closing_tags_in_real_runs_are_no_cuts(data):
    table = thinkcost.load(data / "studies/rl-steps")
    assert (table["outcome"] == "correct").sum() == 288 + 283
    assert table.filter(outcome="cut")["tokens"].min() > 0.7 * 2048


QUESTION = "A crate holds 55 red parts and 139 blue parts. How many parts does it hold?"


@pytest.mark.parametrize(
    "echo",
    [
        "{}\n",
        "<|im_start|>system\nBe kind.<|im_end|>\n<|im_start|>user\n{}<|im_end|>\n<|im_start|>assistant\n",
        "<|im_start|>user\n1+1?<|im_end|>\n<|im_start|>assistant\n2<|im_end|>\n<|im_start|>user\n{}<|im_start|>assistant",
        "<|begin_of_text|><|start_header_id|>user<|end_header_id|>{}<|start_header_id|>assistant<|end_header_id|>\n\n",
        "<｜begin▁of▁sentence｜><｜User｜>{}<｜Assistant｜>",
        "<s>[INST] {} [/INST]",
        "<bos><start_of_turn>user\n{}<end_of_turn>\n<start_of_turn>model\n",
        "system\nYou are a helpful assistant\nuser\n{}\nassistant\n",
    ],
)
def test_an_echoed_prompt_is_not_generated_text(echo):
    reply = f"<think>{prose(50)}</think>It holds 194."
    rows = [{"prompt": QUESTION, "answer": text} for text in (reply, echo.format(QUESTION) + reply)]
    if echo != "{}\n":
        rows.append({"answer": rows[1]["answer"]})
    assert thinkcost.load(rows).select("tokens", "reasoning_tokens").n_unique() == 1


def test_a_question_that_the_count_includes_was_written_by_the_model():
    rows = [{"prompt": prose(100), "answer": f"{prose(100)} {prose(40, 1)}", "tokens": n} for n in (150, 42)]
    restated, echoed = thinkcost.load(rows)["prompt_copying"]
    assert restated > 0.6 and echoed == 0


def budgeted(lengths, budget=None, **shared):
    lengths = [min(length, budget or length) for length in lengths]
    return [{"tokens": n + 50, "reasoning_tokens": n, "finish_reason": "stop"} | shared for n in lengths]


LENGTHS = [round(300 * 1.03**n) for n in range(100)]  # 35 are above 2,048, and 2 above 5,400


def test_counts_that_pile_up_show_a_thinking_budget():
    rows = budgeted(LENGTHS, 2048)
    assert "35 of 100 traces reached what seems to be a thinking budget, at about 2,048 tokens" in notes(rows)
    assert report(rows)["outcomes"]["cut"] == 0
    logged = notes(budgeted(LENGTHS, 5400, thinking_budget=5400))
    assert "2 of 100 traces reached the thinking budget of 5,400 tokens" in logged


@pytest.mark.parametrize(
    "rows",
    [
        budgeted(LENGTHS),
        budgeted(LENGTHS, thinking_budget=32000),
        budgeted([64 * (1 + n % 8) for n in range(100)]),
        [row | {"tokens": row["reasoning_tokens"]} for row in budgeted(LENGTHS, 2048)],
    ],
)
def test_no_thinking_budget_is_invented(rows):
    assert "thinking budget" not in notes(rows)


@pytest.mark.parametrize(("broken", "reached"), [(range(20, 30), 10), (range(30), 0), ((), 0)])
def test_with_no_counts_a_budget_shows_where_only_the_longest_traces_break_off(broken, reached):
    traces = [prose(600 if n >= 20 else 120 + 10 * n, n) + " and" * (n in broken) for n in range(30)]
    table = thinkcost.load([{"answer": f"<think>{trace}</think>It is 4."} for trace in traces])
    assert table["at_thinking_budget"].sum() == reached and table["completed"].all()


def test_the_thinking_budget_in_ten_languages(data):
    truth = json.loads((data / "studies/ten-languages.json").read_text())
    table = thinkcost.load(data / "studies/ten-languages")
    found = table.group_by(pl.col("file").str.extract(r"(\w+)\.jsonl")).agg(pl.sum("at_thinking_budget"))
    # Lengths are estimates, so a trace that ends by itself near the budget can fall on either side.
    errors = [abs(reached - truth[language]["at_thinking_budget"]) for language, reached in found.rows()]
    assert len(errors) == 10 and max(errors) <= 2 and sum(errors) <= 3


@pytest.mark.parametrize(("unread", "warned"), [(8, True), (1, False)])
def test_answers_that_the_grader_cannot_read_are_reported_before_the_ranking(unread, warned):
    def row(run, n):
        gold, answer = ("Plants turn light into sugar in their leaves.", prose(30, n)) if n < unread else ("4", "4")
        return {"run": run, "item": n, "tokens": 50 + n, "gold": gold, "answer": answer}

    result = thinkcost.analyze([row(run, n) for run in "ab" for n in range(20)])
    assert result.to_dict()["headlines"][0].startswith("thinkcost could not grade 8 of 20") == warned
    for text in (result.render(), result.render("markdown"), result.render("html")):
        assert (0 <= text.find("could not grade") < text.find("No best run")) == warned
