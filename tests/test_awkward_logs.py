"""Logs whose plain reading would give a wrong figure."""

import random

import pandas as pd
import polars as pl
import pytest
from simulated import change, exact_run, prose, remedies, report, reports, write_lines

import thinkcost

SHORT = [{"tokens": 100 + 13 * n, "correct": True} for n in range(40)]


def body(tokens, model="m"):
    choices = [{"message": {"role": "assistant", "content": "4"}, "finish_reason": "stop"}]
    return {
        "object": "chat.completion",
        "model": model,
        "choices": choices,
        "usage": tokens and {"completion_tokens": tokens},
    }


def column(source, name, **options):
    return thinkcost.load(source, **options)[name].to_list()


@pytest.mark.parametrize("answer", ["Paris", "x = 3", "SELECT 1;", "<think>Hm.</think>The capital is Paris"])
@pytest.mark.parametrize("correct", [True, False, None])
def test_a_short_reply_needs_no_full_stop(answer, correct):
    assert "cut" not in column(
        [{"tokens": n, "answer": answer, "correct": correct} for n in (500, 800, 1000)], "outcome"
    )


@pytest.mark.parametrize(
    ("heaps", "cut"),
    [
        ([{"tokens": 8192, "correct": n < 3} for n in range(10)], 10),
        ([{"tokens": length, "correct": False} for length in (4000, 8000) for _ in range(10)], 20),
        ([{"tokens": 12288, "answer": "", "finish_reason": "stop"}] * 3 + [{"tokens": 20001, "answer": "4"}], 3),
        ([{"tokens": 700, "answer": "", "finish_reason": "stop", "max_tokens": 32768}] * 2, 0),
    ],
)
def test_heaps(heaps, cut):
    assert report(SHORT + heaps)["outcomes"]["cut"] == cut


def test_two_round_lengths_are_no_heap():
    assert report([{"tokens": 1000 if n % 2 else 2000, "correct": n % 2} for n in range(20)])["outcomes"]["cut"] == 0


@pytest.mark.parametrize(
    ("row", "tokens"),
    [
        ({"tokens": 1000, "response": "4", "judge": body(7)}, [1000]),
        ({"second_opinion": body(7, "other"), "response": body(90)}, [90]),
        ({"tokens": 500, "response": body(None)}, [500]),
        ({"output_tokens": [15164, 872, 198], "response": "a b c"}, [3]),
        ({"tokens": 300, "samples": [{"tokens": 100, "correct": 1}, {"tokens": 200, "correct": 0}]}, [100, 200]),
        ({"tokens": 0, "correct": True}, [None]),
        ({"tokens": None, "finish_reason": "length", "max_tokens": 64}, [64]),
    ],
)
def test_whose_tokens_count(row, tokens):
    assert column([row, row], "tokens") == tokens * 2


@pytest.mark.parametrize("samples", [[body(5), body(6)], [{"text": "a", "tokens": 5}, {"text": "b", "tokens": 6}]])
def test_grades_beside_a_list_of_responses(samples):
    rows = [{"id": n, "is_correct": [True, False], "responses": samples} for n in range(2)]
    assert thinkcost.load(rows).select("item", "outcome").rows() == [(n, o) for n in "01" for o in ("correct", "wrong")]


def test_answer_may_be_the_gold():
    row = {"question": "2+2?", "answer": "4", "model_answer": "The answer is 5.", "tokens": 9}
    assert column([row], "outcome") == ["wrong"]
    unclear = [{"model_answer": "The answer is 4.", "answer": "4", "tokens": 9}]
    with pytest.raises(thinkcost.InputError, match="--map gold=answer"):
        thinkcost.load(unclear)
    assert column(unclear, "outcome", map={"gold": "answer"}) == ["correct"]
    assert column(unclear, "outcome", map={"gold": "none"}) == ["ungraded"]
    assert column([{"pred": "4", "text": prose(1000)}], "tokens")[0] > 900


@pytest.mark.parametrize(
    ("keys", "items"),
    [
        (lambda n: {"sample_id": n % 4, "prompt": f"q{n // 4}"}, 40),
        (lambda n: {"id": f"request-{n}", "prompt": f"q{n // 16}"}, 10),
        (lambda n: {"question_id": n % 80, "prompt": f"q{n}", "gold": n}, 160),
        (lambda n: {"id": n, "prompt": "Describe the picture."}, 160),
        (lambda n: {"item": n % 80, "prompt": f"q{n}, reworded", "gold": n % 80}, 80),
    ],
)
def test_what_an_item_is(keys, items):
    assert report([keys(n) | {"tokens": 5} for n in range(160)])["items"] == items


def test_a_prompt_column_may_name_the_run():
    rows = [{"prompt": run, "question": f"q{n}", "tokens": 5} for run in "ab" for n in range(50)]
    assert change(rows, map={"run": "prompt"})["paired_items"] == 50


def test_row_numbers_do_not_pair_prompts_in_another_order():
    order = random.Random(0).sample(range(100), 100)
    rows = [{"run": "a", "idx": n, "prompt": f"q{n}", "tokens": 1 + n} for n in range(100)]
    rows += [{"run": "b", "idx": place, "prompt": f"q{n}", "tokens": 1 + n} for place, n in enumerate(order[:40])]
    assert change(rows)["token_ratio"]["value"] == 1


def test_files_that_are_different_runs(tmp_path):
    for rank in (8, 64):
        rows = [row | {"tokens": row["tokens"] + rank} for row in SHORT]
        write_lines(tmp_path / f"ranks/lora_rank{rank}.jsonl", rows)
        write_lines(tmp_path / f"same/lora_rank{rank}.jsonl", [row | {"model": "m"} for row in rows])
    assert len(reports(tmp_path / "ranks")) == len(reports(tmp_path / "same")) == 2
    assert list(reports([row | {"run_id": name} for name in "ab" for row in SHORT])) == ["a", "b"]


def capped(cap, rows, seed=0):
    rng = random.Random(seed)
    lengths = [int(rng.lognormvariate(7, 0.7)) for _ in range(rows)]
    return [{"tokens": min(n, cap), "completed": n <= cap, "max_tokens": cap} for n in lengths]


def test_with_two_caps_the_advice_cuts_no_response_that_finished():
    result = thinkcost.budget(capped(1024, 300) + capped(16384, 300, 1)).to_dict()
    [run] = result["runs"]
    assert run["recommended_cap"] == run["cap"] == 16384 and run["higher"]["token_increase"] > 0
    assert any("caps differ" in note for note in result["notes"])


def test_one_early_cut_is_not_the_cap():
    rows = capped(32768, 500) + [{"tokens": 300, "completed": False, "max_tokens": 32768}]
    [run] = thinkcost.budget(rows, 4096).to_dict()["runs"]
    assert run["cap"] == 32768 and run["caps"][0]["kind"] == "replay"


def test_a_cap_that_cuts_one_call_in_fifteen_is_not_lowered():
    rows = capped(3100, 3000)
    assert thinkcost.budget(rows).to_dict()["runs"][0]["recommended_cap"] > 3100
    assert any("Raise the cap" in note for note in thinkcost.analyze(rows).to_dict()["notes"])


BASELINE = exact_run("a", 2000, 2000, 1500, lambda n: 100 + n % 50)


@pytest.mark.parametrize(
    ("damage", "gate"),
    [
        (lambda row: row if row["item"] % 5 == 0 else {"item": row["item"], "error": "timeout"}, "fail"),
        (lambda row: row | {"item": f"{row['item']}x" if row["item"] % 5 else row["item"]}, "inconclusive"),
        (lambda row: row | {"correct": row["correct"] if row["item"] % 5 else None}, "inconclusive"),
        (lambda row: row | {"correct": None, "completed": False}, "fail"),
    ],
)
def test_a_broken_run_does_not_pass_the_gate(damage, gate):
    result = change(BASELINE + [damage(row) | {"run": "b"} for row in BASELINE])
    assert result["gate"] == gate and result["accuracy_difference"]["value"] <= 0


def test_peers_outlive_a_failed_run_and_need_not_share_every_item():
    rows = [{"run": "failed", "item": n, "error": "429"} for n in range(200)]
    rows += exact_run("a", 200, 200, 200, lambda n: 100 + n) + exact_run("b", 170, 170, 170, lambda n: 400 + 4 * n)
    runs = reports(rows)
    assert runs["b"]["verbosity_score"]["value"] == 0.25 and "Use a" in remedies(runs["b"])
    assert runs["b"]["rank"] is None


@pytest.mark.parametrize(
    "row",
    [
        {"tokens": 0, "response": "Error: rate limit exceeded", "error": "RateLimitError"},
        {"tokens": 40, "response": "So the", "error": "APIConnectionError", "finish_reason": None},
    ],
)
def test_a_failed_request_is_not_a_wrong_answer(row):
    assert column([row | {"correct": False}], "outcome") == ["error"]


def test_what_appears_late_is_found(monkeypatch, tmp_path):
    monkeypatch.setattr("thinkcost.read.containers.json_text.BLOCK_BYTES", 500)
    rare = {"tokens": 5, "size": 3, "finish_reason": "length"}
    log = write_lines(tmp_path / "log.jsonl", [{"tokens": 5}] * 20_000 + [rare] + [{"tokens": 5}] * 20_000)
    assert column(log, "workload", workload="size")[20_000] == 3 and report(log)["outcomes"]["cut"] == 1
    rows = [
        {"id": n, "response": body(7) if n % 5 == 1 else None, "error": None if n % 5 == 1 else "429"}
        for n in range(100)
    ]
    assert report(rows)["total_tokens"] == 140


@pytest.mark.parametrize(
    "row",
    [
        lambda n: {"run_id": f"run {n % 2}", "tokens": n},
        lambda n: {"id": n, "samples": [{"id": k, "tokens": n + k, "correct": True} for k in range(2)]},
        lambda n: {"id": n, "error": "429"} if n % 3 == 2 else {"id": n, "samples": [{"tokens": n, "correct": True}]},
        lambda n: {"correct": False, "answer": "seven " * 9} | ({"output": "So, " * 30} if n % 9 < 8 else {}),
        lambda n: {"correct": [True, False], "tokens": [n, n], "gold": ["4", "four"]},
    ],
    ids=["run ids", "samples", "samples or an error", "a reply or none", "two golds"],
)
def test_a_row_alone_in_its_block_is_read_like_the_others(row, monkeypatch, tmp_path):
    log = write_lines(tmp_path / "log.jsonl", map(row, range(1, 60)))
    whole = thinkcost.load(log)
    monkeypatch.setattr("thinkcost.read.containers.json_text.BLOCK_BYTES", 1)
    assert thinkcost.load(log).equals(whole)


def test_joined_logs_may_name_a_field_differently():
    rows = [{"completion": "Four.", "is_correct": True}, {"output": "Five.", "score": 0}] * 3
    assert column(rows, "outcome") == ["correct", "wrong"] * 3
    beside = [{"completion": "Four.", "is_correct": True, "score": 7}, {"completion": "Five.", "score": 3}]
    assert column(beside, "outcome") == ["correct", "ungraded"]


@pytest.mark.parametrize("failed", [{"samples": []}, {"samples": None}, {"samples": [{"error": "HTTP 500"}]}, {}])
@pytest.mark.parametrize("place", [0, 55])
def test_a_failed_row_among_nested_samples_changes_no_other(failed, place):
    rows = [{"id": n, "gold": "4", "samples": [{"answer": "It is 4.", "output_tokens": 9}] * 2} for n in range(60)]
    rows[place] = {"id": place, "gold": "4"} | failed
    assert column(rows, "outcome") == ["correct"] * 2 * place + ["error"] + ["correct"] * 2 * (59 - place)


def test_frames_of_any_type_and_several_at_once(tmp_path):
    narrow = pl.DataFrame(SHORT).with_columns(pl.col("tokens").cast(pl.UInt16), max_tokens=pl.lit(900, pl.Int32))
    indexed = pd.DataFrame(SHORT).assign(item=range(40)).set_index("item", drop=False)
    assert list(reports({"old": narrow, "new": indexed})) == ["old", "new"]
    assert list(reports([write_lines(tmp_path / "log.jsonl", SHORT), narrow, SHORT])) == ["log", "data 2", "data 3"]
    assert change(indexed, tmp_path / "log.jsonl")["token_ratio"]["value"] == 1
    with pytest.raises(thinkcost.InputError, match="not a response"):
        thinkcost.load(indexed["tokens"])
