"""What findings advise, and what they must not."""

import gzip
import json
import random
import string

import pytest
from simulated import exact_run, prose, remedies, report, reports

import thinkcost
from thinkcost.measuring.gibberish import is_gibberish

LOOP = "Let me see again. " * 250


def budget(source, caps=None):
    [run] = thinkcost.budget(source, caps).to_dict()["runs"]
    return run


def looping_run(model):
    rows = [{"tokens": 400, "completed": True, "correct": True, "trace": prose(300, n)} for n in range(30)]
    rows += [{"tokens": 1000, "completed": False, "correct": False, "trace": LOOP}] * 10
    return [row | {"model": model} for row in rows]


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("Qwen/Qwen3-32B", "--guard"),
        ("deepseek-reasoner", "--guard"),
        ("groq/qwen/qwen3-32b", "--guard"),
        ("hosted_vllm/Qwen/Qwen3-32B", "--guard --extra presence_penalty=1.5"),
        ("vllm/DeepSeek-R1-Distill-Llama-8B", "--guard --extra repetition_penalty=1.05"),
        ("/models/r1.gguf", "--guard --extra repeat_penalty=1.1"),
    ],
)
def test_a_penalty_is_named_only_for_a_service_that_takes_it(model, options):
    run = report(looping_run(model))
    assert run["findings"][0]["run_options"] == options
    assert ("penalty" in remedies(run)) == ("--extra" in options)


@pytest.mark.parametrize(
    ("model", "run", "options"),
    [
        ("o4-mini", "a", "--reasoning-effort low"),
        ("o4-mini", "effort=low", None),
        ("openai/gpt-oss-120b", "a", None),
        ("DeepSeek-R1-Distill-Qwen-7B", "a", None),
    ],
)
def test_less_effort_is_named_only_where_it_can_be_set(model, run, options):
    rows = exact_run(run, 50, 50, 48, lambda n: 3000 + n, model=lambda n: model)
    [finding] = report(rows, reference_tokens=500)["findings"]
    assert (finding["kind"], finding["run_options"], finding["loss"]) == ("verbosity-bound", options, None)


def lengths(cap):
    rng = random.Random(0)
    return [min(int(rng.lognormvariate(7, 0.6)), cap) for _ in range(300)]


@pytest.mark.parametrize(
    ("row", "name"),
    [
        (lambda n, cut: {"tokens": n, "completed": not cut}, ""),
        (lambda n, cut: {"tokens": n, "completed": not cut, "max_new_tokens": 1500}, " (max_new_tokens)"),
        (lambda n, cut: {"tokens": n, "completed": not cut, "model": "gpt-5"}, " (max_completion_tokens)"),
        (
            lambda n, cut: {"done": True, "response": "Hi.", "eval_count": n, "done_reason": ["stop", "length"][cut]},
            " (num_predict)",
        ),
        (
            lambda n, cut: {
                "generation": "Hi.",
                "num_generated_tokens": n,
                "finish_reason": ["stop", "length"][cut],
                "expected_answer": None,
                "predicted_answer": None,
                "problem": "Hello?",
            },
            " (inference.tokens_to_generate)",
        ),
    ],
)
def test_the_cap_has_the_name_that_the_logs_writer_gives_it(row, name):
    table = thinkcost.load([row(n, n == 1500) for n in lengths(1500)])
    assert f"Raise the cap to 3,000{name}:" in budget(table)["advice"]


def test_no_cap_is_advised_where_it_does_not_limit_reasoning():
    run = budget([{"model": "grok-4", "tokens": n, "reasoning_tokens": n - 20} for n in lengths(10**6)], [1000])
    assert run["recommended_cap"] is None and run["caps"][0]["completion"] is None and "xAI" in run["advice"]


def test_the_servers_cap_and_the_one_asked_for_are_both_given():
    rows = [{"tokens": n, "completed": n < 1500, "max_tokens": 8000} for n in lengths(1500)]
    run = budget(rows)
    assert (run["cap"], run["cap_asked"]) == (1500, 8000) and "8,000, but the server cut them at 1,500" in run["advice"]


@pytest.mark.parametrize(("cut_at", "cap"), [([7311], None), ([8192], 8192), ([7311, 7311], 7311)])
def test_one_cut_shows_a_cap_only_at_a_round_number(cut_at, cap):
    rows = [{"tokens": n, "finish_reason": "stop"} for n in range(1000, 1100)]
    assert report(rows + [{"tokens": n, "finish_reason": "length"} for n in cut_at])["cap"] == cap


@pytest.mark.parametrize("items", [40, 150, 300])
def test_a_runaway_call_is_named_and_does_not_set_the_cap(items):
    rows = exact_run("a", items, items, items, lambda n: 500_000 if n == 17 else 2000 + 10 * n)
    [finding] = report(rows)["findings"]
    assert finding["kind"] == "runaway" and finding["examples"] == [{"item": "17", "position": 17}]
    assert finding["loss"]["value"] == pytest.approx(1 / items) and budget(rows)["recommended_cap"] < 7000


@pytest.mark.parametrize("cap", [16, 100, 256])
@pytest.mark.parametrize("finished", [0, 20])
def test_a_small_cap_is_raised_even_with_no_forecast(cap, finished):
    rows = exact_run("a", 40, finished, finished, lambda n: 5, cap=cap)
    assert budget(rows)["recommended_cap"] == 1024 and "Raise the cap to 1,024" in remedies(report(rows))


def test_a_bound_says_when_it_assumes_that_loops_never_end():
    assert "If loops and gibberish never end" in thinkcost.budget(looping_run("m"), [4000]).render()


def test_a_healthy_run_hears_of_its_cap_only_if_that_saves_much():
    def run(wrong_length):
        return report(exact_run("a", 400, 400, 360, lambda n: 500 + n if n < 360 else wrong_length))

    assert remedies(run(900)) == "Nothing to change."
    [finding] = run(8000)["findings"]
    assert finding["saving"]["value"] > 0.4 and "this model and new items of these kinds" in finding["remedy"]


def test_loops_that_end_in_correct_answers_are_not_stopped():
    rows = [{"tokens": 1000, "correct": True, "completed": True, "trace": LOOP, "answer": "4."}] * 20
    [finding] = report(rows)["findings"]
    assert finding["kind"] == "degenerate" and finding["run_options"] is None and "does not pay" in finding["remedy"]
    assert "LoopGuard" not in budget(rows)["advice"]


@pytest.mark.parametrize(
    ("texts", "copies"),
    [
        (lambda draft: {"answer": draft}, False),
        (lambda draft: {"trace": draft, "answer": draft}, False),
        (lambda draft: {"answer": draft, "correct": False}, False),
        (lambda draft: {"trace": draft, "answer": "Done."}, True),
        (lambda draft: {"answer": f"{draft} The answer is 4.", "gold": "4"}, True),
    ],
)
def test_copying_is_a_fault_only_where_the_task_is_not_to_edit(texts, copies):
    rows = [
        {"prompt": f"Look at this. {prose(200, n)} Thank you.", "finish_reason": "stop"} | texts(prose(200, n))
        for n in range(20)
    ]
    assert (report(rows)["profile"] == "degenerate") == copies


GIBBERISH = {
    "words": lambda rng: " ".join("".join(rng.choices(string.ascii_lowercase, k=5)) for _ in range(600)),
    "sentences": lambda rng: prose(700, rng.random()).replace(" the ", ". "),
    "characters": lambda rng: "".join(rng.choices(string.printable[:95], k=2500)),
    "chinese": lambda rng: "".join(chr(rng.randrange(0x4E00, 0x9000)) for _ in range(1000)),
}


@pytest.mark.parametrize("kind", GIBBERISH)
@pytest.mark.parametrize("field", ["trace", "answer"])
def test_gibberish_gets_no_more_room(field, kind):
    rng, cut = random.Random(0), {"tokens": 1000, "finish_reason": "length", "answer": ""}
    rows = [{"tokens": 600 + n, "finish_reason": "stop", "trace": prose(600, n), "answer": "Yes."} for n in range(30)]
    rows += [cut | {field: GIBBERISH[kind](rng)} for _ in range(10)]
    run = report(rows)
    assert run["profile"] == "degenerate" and "gibberish" in run["findings"][0]["evidence"]
    assert (budget(rows)["recommended_cap"] or 0) <= 1000


def test_several_runaway_calls_do_not_set_the_cap():
    rows = [{"tokens": n, "finish_reason": "stop"} for n in (350_000, 200_000, 60_000, *range(3000, 6700, 100))]
    assert budget(rows)["recommended_cap"] < 10_000 and len(report(rows)["findings"][0]["examples"]) == 3


@pytest.mark.parametrize("hard", [3, 8])
def test_a_small_hard_benchmark_is_no_runaway_and_is_not_cut_off(hard):
    rows = exact_run("a", 1000, 1000, 900, lambda n: 300 + n % 200, benchmark=lambda n: "easy")
    rows += exact_run("a", hard, hard, hard, lambda n: 15_000 + n, benchmark=lambda n: "hard")
    assert report(rows)["profile"] == "balanced" and budget(rows)["recommended_cap"] > 15_000


def test_cuts_by_the_context_window_give_no_cap():
    rows = [{"input_tokens": 2000 + 20 * n, "max_tokens": 8000, "finish_reason": "length"} for n in range(60)]
    rows = [row | {"tokens": 8192 - row["input_tokens"]} for row in rows]
    rows += [row | {"tokens": 900 + n, "finish_reason": "stop"} for n, row in enumerate(rows)]
    assert "context window" in remedies(report(rows)) and budget(rows)["recommended_cap"] is None


def test_real_traces_are_no_gibberish(data):
    files = [*(data / "studies/ten-languages").iterdir(), data / "faults/guard.jsonl.gz"]
    rows = [json.loads(line) for file in files for line in gzip.decompress(file.read_bytes()).splitlines()]
    texts = [max((cell for cell in row.values() if isinstance(cell, str)), key=len) for row in rows]
    tails = [text[end - 2000 : end] for text in texts for end in range(2000, min(len(text), 12_000), 2000)]
    assert len(tails) > 400 and not any(map(is_gibberish, tails))


def test_a_run_that_is_often_wrong_is_told_where_and_who_does_better():
    def run(name, length, solves):
        return [
            {"run": name, "item": n, "workload": n // 25, "tokens": length + n, "correct": solves(n)}
            for n in range(100)
        ]

    [finding] = reports(run("weak", 1000, lambda n: n < 50) + run("strong", 2950, lambda n: n < 90))["weak"]["findings"]
    assert "0% on workloads of 2+, and 100% on the rest" in finding["evidence"]
    assert finding["remedy"] == "strong solves 40 of the 50 missed items at 2.9× the tokens."


def test_no_weak_spot_is_found_in_noise():
    rng = random.Random(0)
    runs = reports(
        [
            {"run": run, "item": n, "benchmark": f"b{n % 5}", "workload": n, "tokens": 9, "correct": rng.random() < 0.5}
            for run in range(40)
            for n in range(100 * run, 100 * run + 100)
        ]
    )
    assert sum("on the rest" in run["findings"][0]["evidence"] for run in runs.values()) <= 3
