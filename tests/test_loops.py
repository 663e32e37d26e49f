import copy
import gzip
import itertools
import json
import math
import random
import re
import statistics
import tracemalloc
from pathlib import Path

import polars as pl
import pytest
import slow_traces
from hypothesis import given
from hypothesis import strategies as st

import thinkcost
from benchmarks import loops as benchmark
from thinkcost import LoopGuard
from thinkcost.measuring.traces import measure_traces


def prose(size, seed=0, letters="etaoinshrdlu   "):
    return "".join(random.Random(seed).choices(letters, k=size))


def lines(template, count):
    return "".join(template(n) + "\n" for n in range(1, count))


def measured(text):
    return measure_traces(pl.Series([text]), pl.Series([None], dtype=pl.String), ["reasoning"]).row(0, named=True)


def guarded(text, sizes):
    guard, at, turn = LoopGuard(part="reasoning"), 0, 0
    while at < len(text):
        size = sizes[turn % len(sizes)]
        looping = guard.feed(text[at : at + size])
        at, turn = at + size, turn + 1
        assert looping == guard.looping == (guard.loop_stop is not None and guard.loop_stop <= at)
    return guard.looping, guard.loop_start, guard.loop_stop, guard.loop_text


def assert_guard_agrees(text, sizes):
    row = measured(text)
    assert guarded(text, sizes) == (row["looping"], row["loop_start"], row["loop_stop"], row["loop_text"])


def kernel_loop(text):
    """The kernel's (stop, start) in bytes, as slow_traces gives them."""
    row = measured(text)
    return tuple(len(text[: row[name]].encode()) for name in ("loop_stop", "loop_start")) if row["looping"] else None


def assert_follows_the_rule(text):
    earliest, latest = slow_traces.stop_range(text.encode())
    stop, _ = kernel_loop(text) or (math.inf, None)
    assert earliest <= stop <= latest + 3  # A stop inside a character moves to its end.


RANDOM = random.Random(1)
LOOPS = {
    "sentence": "Wait, let me check that again.\n" * 400,
    "paragraph": (prose(2500, 1) + "\n") * 8,
    "shuffled phrases": "".join(RANDOM.choices(["Now Ann is the ancestor of Bob. ", "Okay, already seen. "], k=900)),
    "character": "!" * 1000,
    "spaces": " " * 1000,
    "newlines": "\n" * 1000,
    "no whitespace": "x+y-z=" * 1000,
    "chinese": "让我再检查一下这个答案是否正确。" * 200,
    "thai": "ลองตรวจสอบอีกครั้ง" * 200,
    "emoji": "🤔" * 1000,
    "counter": lines(lambda n: f"Step {n}: let me verify the result.", 300),
    "counter twice": lines(lambda n: f"Try {n}. No, {n} is not 42, so on to {n + 1}.", 300),
    "countdown": lines(lambda n: f"Only {9000 - 5 * n} more cases are left to check.", 300),
    "counter in chinese": lines(lambda n: f"第{n}次检查：答案不对。", 300),
    "counter in a long round": lines(lambda n: f"Attempt {n}: {prose(700, 2)}", 40),
    "endless count": lines(str, 9000),
}
HONEST = {
    "table": lines(lambda n: f"| {n:4} | {n * n:8} | {n**3:12} |", 2000),
    "multiplication table": lines(lambda n: f"Seven times {n} is equal to {7 * n}.", 200),
    "enumeration": lines(lambda n: f"For n = {n}, n^2 + 1 = {n * n + 1}, which leaves {(n * n + 1) % 7}.", 2000),
    "remainders": lines(lambda n: f"The number {n} leaves a remainder of {n % 13}.", 2000),
    "count to a thousand": ", ".join(map(str, range(1000))),
    "long arithmetic": lines(lambda n: f"2^{n} = {2**n}", 500),
    "bits": "".join(RANDOM.choices("01", k=20_000)),
    "grid": lines(lambda _: " ".join(RANDOM.choices("0123", k=30)), 300),
    "json": json.dumps([{"id": n, "score": RANDOM.random()} for n in range(900)], separators=(",", ":")),
    "checked twice more": (prose(3000) + "\nLet me check.\n") * 3,
    "refrain": lines(lambda n: prose(300, n) + prose(200), 100),
    "rule under a heading": "Results\n" + "-" * 200 + "\n" + prose(500),
    "chinese": prose(20_000, letters=[chr(code) for code in range(0x4E00, 0x4F00)]),
}


@pytest.mark.parametrize("name", LOOPS)
@pytest.mark.parametrize("before", [0, 30_000])
def test_loops_are_found_and_placed(name, before):
    text = prose(before) + LOOPS[name]
    row = measured(text)
    assert row["looping"] and row["loop_end"] == len(text)
    assert before - 64 <= row["loop_start"] < row["loop_stop"] <= len(text)
    assert row["loop_start"] <= before + 0.4 * len(LOOPS[name])
    assert 0 < len(row["loop_text"]) <= 200
    assert_follows_the_rule(text)
    assert_guard_agrees(text, [3, 0, 1, 70])


@pytest.mark.parametrize("name", HONEST)
def test_honest_work_is_no_loop(name):
    assert measured(HONEST[name])["looping"] is False


def test_the_repeating_text_is_one_whole_round():
    assert measured(prose(900) + LOOPS["sentence"])["loop_text"] == "Wait, let me check that again.\n"
    assert measured(LOOPS["chinese"])["loop_text"] == "让我再检查一下这个答案是否正确。"
    assert measured(LOOPS["emoji"])["loop_text"] == "🤔"


@pytest.mark.parametrize("name", ["sentence", "chinese", "counter", "spaces"])
def test_an_escape_is_not_charged(name):
    loop, work = LOOPS[name], prose(20_000, letters="éèabcd ")
    once, twice = (measured(prose(500) + loop + work), measured(prose(500) + loop + work + loop + prose(900, 3)))
    assert once["loop_end"] == pytest.approx(500 + len(loop), abs=100)
    assert once["loop_chars"] == once["loop_end"] - once["loop_start"]
    assert twice["loop_end"] == pytest.approx(500 + 2 * len(loop) + len(work), abs=100)
    assert twice["loop_chars"] == pytest.approx(2 * len(loop), rel=0.15)


ROUNDS = st.tuples(st.text(max_size=60), st.sampled_from(["", "{}", "{} and {}"]), st.integers(1, 250))
TEXTS = st.lists(ROUNDS, max_size=4).map(
    lambda rounds: (
        "." + "".join(f"{text};{numbers.format(n, n)};" for text, numbers, times in rounds for n in range(times))
    )
)


@given(TEXTS, st.lists(st.integers(0, 300), max_size=5))
def test_the_rule_matches_its_definition_however_it_is_chunked(text, sizes):
    assert_follows_the_rule(text)
    assert_guard_agrees(text, [*sizes, 1])


@pytest.mark.parametrize(
    ("before", "period"), [(0, 1), (9000, 1), (9000, 3), (0, 40), (3000, 40), (12_000, 300), (200, 1500), (22_000, 90)]
)
def test_a_plain_loop_is_placed_as_the_rule_says(before, period):
    """In a plain loop, the kernel starts to score up to one look-up early, and confirms up to one look-up late.

    So each error is within SLACK, plus a quarter for the proof, and the two cancel on average. An error varies by
    about 30 bytes, so the mean of 25 varies by about 6.
    """
    errors = []
    for seed in range(25):
        text = prose(before, seed) + prose(period, seed + 100, "ETAOINSHRDLU") * (4 + 6000 // period)
        (stop, start), (rule_stop, rule_start) = kernel_loop(text), slow_traces.loop(text.encode())
        assert abs(start - rule_start) <= slow_traces.SLACK and abs(stop - rule_stop) <= 1.25 * slow_traces.SLACK
        errors.append(stop - rule_stop)
    assert abs(statistics.mean(errors)) < 20


@pytest.mark.parametrize(("stale_share", "looping"), [(0.935, False), (0.965, True)])
def test_the_score_grows_only_where_95_percent_is_stale(stale_share, looping):
    # Each break is new text, and the 63 bytes after it are not stale either. No run alone reaches the proof.
    rng, line, run = random.Random(0), prose(50, 1) + "\n", 51 * 80
    size = round((run - 63) / stale_share) - run
    text = prose(20_000) + "".join(prose(size, rng.random(), "ETAOINSHRDLU") + line * 80 for _ in range(12))
    assert bool(slow_traces.loop(text.encode())) == bool(kernel_loop(text)) == looping


def test_counter_loops_are_placed_exactly_as_the_rule_says():
    rng, found = random.Random(0), []
    for seed in range(80):
        gaps = [prose(rng.choice([1, 9, 15, 15, 16, 16, 40]), rng.random()) for _ in range(rng.choice([1, 1, 2, 8, 9]))]
        steps = [rng.choice([1, 1, -1, 2])] * len(gaps)
        steps[0] = rng.choice([steps[0], steps[0], 0, 3])
        rounds = (
            f"{gap}{5000 + n * step}" for n in range(900 // len(gaps)) for gap, step in zip(gaps, steps, strict=True)
        )
        text = prose(rng.choice([0, 900, 20_000]), seed) + "".join(rounds)
        if any(steps):
            found.append(slow_traces.counter_loop(text.encode()))
            assert kernel_loop(text) == found[-1]
    assert 10 < found.count(None) < len(found) - 20


def test_real_traces_are_stopped_where_the_rule_says(data):
    traces = benchmark.pooled(data)[::24] + benchmark.cap_512(data) + benchmark.context_2048(data)[::8]
    errors = []
    for trace in traces:
        text = trace.text[:30_000]
        assert_follows_the_rule(text)
        if (found := kernel_loop(text)) and (expected := slow_traces.loop(text.encode())):
            errors.append(found[0] - expected[0])
    assert len(errors) > 100 and abs(statistics.median(errors)) < 15


def test_a_copy_of_a_guard_goes_on_alone():
    guard = LoopGuard()
    guard.feed("ab" * 100)
    assert copy.deepcopy(guard).feed("ab" * 100) and not guard.feed("ab")


def test_a_late_loop_is_found_in_fixed_memory():
    text = prose(1_500_000, letters="aé好😀 12") + LOOPS["paragraph"]
    assert measured(text)["loop_start"] > 1_500_000
    LoopGuard()
    tracemalloc.start()
    LoopGuard().feed(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1_000_000
    assert_guard_agrees(text, [997, 100_000])


def test_the_guard_takes_lone_surrogates_and_stays_fired():
    text = prose(300) + "\ud83e\udd14 hm \udc00" * 200
    assert guarded(text, [1]) == guarded(text, [len(text)])
    guard = LoopGuard()
    assert [guard.feed(sent) for sent in ("", text, "", prose(9000))] == [False, True, True, True]


def test_the_guard_saves_most_cut_text_and_spares_correct_responses(data):
    traces = benchmark.pooled(data)
    tally = benchmark.tally(benchmark.loop_guard, traces)
    assert tally.saved >= 0.76 and tally.correct_stopped <= 2  # of 640
    stops = measure_traces(*pl.DataFrame([trace[:2] for trace in traces], orient="row"), ["reasoning"] * len(traces))[
        "loop_stop"
    ]
    assert stops.to_list() == [benchmark.loop_guard(trace.text, trace.prompt, "reasoning") for trace in traces]


def test_loops_are_found_under_small_caps(data):
    assert benchmark.tally(benchmark.loop_guard, benchmark.cap_512(data)).cut_stopped == 10
    tally = benchmark.tally(benchmark.loop_guard, benchmark.context_2048(data))
    assert tally.cut_stopped > 0.9 * tally.cut


def test_other_models_and_source_code_are_spared(data):
    for traces in benchmark.other_models(data), benchmark.source_code():
        tally = benchmark.tally(benchmark.loop_guard, traces)
        assert tally.correct_stopped < 0.005 * tally.correct


def test_the_recipe_in_the_docs_stops_a_looping_stream():
    recipe = {}
    exec(re.search(r"```python\n(.*?)```", (Path(__file__).parents[1] / "docs/loops.md").read_text(), re.S)[1], recipe)
    assert recipe["read"](itertools.repeat("Let me check again. "), PROBLEM) is None
    assert recipe["read"](["It is ", "552."], PROBLEM) == "It is 552."


def endless(one):
    return "".join(map(one, range(1, 20_000)))[:60_000]


PROBLEM = "A shop has 12 crates of 46 jars. How many jars is that?"
STOCK = [
    "Wait, that seems off. ",
    "Let me redo the sum. ",
    "No. ",
    "So it stays the same. ",
    "I should check the units. ",
]
STOCK += [
    "Hmm, is that right? ",
    "Perhaps the question means something else. ",
    "Fine. ",
    "But then again, maybe not. ",
]
VERBS = ["check", "verify", "recompute", "reconsider", "examine", "confirm", "redo", "inspect"]
VARIED_LOOPS = {
    "shuffled": endless(lambda _: RANDOM.choice(STOCK)),
    "slots": endless(lambda _: f"{RANDOM.choice(['So', 'Wait,', 'Now', 'But'])} let me {RANDOM.choice(VERBS)} that. "),
    "chinese": endless(
        lambda _: RANDOM.choice(["等等，再检查一遍。", "不对。", "我可能算错了。", "也许题目有别的意思。", "好的。"])
    ),
    "whitespace": endless(lambda _: RANDOM.choice([" ", "\n", "\t", "\r\n", "  "]) * 2),
    "emoji": endless(lambda _: chr(RANDOM.randrange(0x1F300, 0x1F600))),
    "counters": endless(lambda n: f"Attempt {n + 10}: x = {3 * n + 70} and y = {9000 - 2 * n} do not fit either.\n"),
    "closing tags": endless(lambda _: "</think>\n"),
}


def stops(prompt, text):
    """Where a guard stops a text in small chunks, and whether a report finds a loop."""
    whole, chunked = LoopGuard(prompt), LoopGuard(prompt)
    whole.feed(text)
    any(chunked.feed(text[start : start + 7]) for start in range(0, len(text), 7))
    assert (whole.loop_start, whole.loop_stop) == (chunked.loop_start, chunked.loop_stop)
    return whole.loop_stop, thinkcost.load([{"prompt": prompt, "response": text, "tokens": len(text) // 4}])["looping"][
        0
    ]


@pytest.mark.parametrize("name", VARIED_LOOPS)
@pytest.mark.parametrize("start", ["<think>\nLet me see. ", "<think>It is 552.</think>\nThe answer is "])
def test_loops_that_vary(name, start):
    for prompt in PROBLEM, "Reply in JSON. " + PROBLEM:
        stop, reported = stops(prompt, start + VARIED_LOOPS[name])
        assert reported and stop < 30_000


def hanoi(disks, start, spare, end):
    if not disks:
        return ""
    move = f"Move disk {disks} from {start} to {end}\n"
    return hanoi(disks - 1, start, end, spare) + move + hanoi(disks - 1, spare, start, end)


ASKED_FOR = {
    "I need 300 test users for my database": lines(lambda n: f"INSERT INTO users VALUES ({n}, 'user{n}', true);", 301),
    "Schreibe hundertmal: Ich soll nicht schwätzen.": "Ich soll nicht schwätzen.\n" * 100,
    "What is the 60 by 60 zero matrix?": ("0 " * 60 + "\n") * 60,
    "Solve Tower of Hanoi with 10 disks.": hanoi(10, *"ABC"),
    "What does this print? for _ in range(200): print('Hello there, dear world!')": "Hello there, dear world!\n" * 200,
    "What is 1/7 to 3000 decimal places?": "0." + "142857" * 500,
    "Translate:\n" + "Die Verbindung ist fehlgeschlagen\n" * 70: "The connection to the server failed\n" * 70,
    "Solve this maze, and draw it after each move.": (("# " + ". " * 20 + "#\n") * 12 + "\n") * 20,
}


@pytest.mark.parametrize("prompt", ASKED_FOR)
def test_repetition_that_was_asked_for_has_room_but_not_without_end(prompt):
    reply = ASKED_FOR[prompt]
    assert stops(prompt, reply) == stops(prompt, f"<think>Easy.</think>{reply}") == (None, False)
    assert stops(PROBLEM, reply)[1] and stops(prompt, reply * 30)[0] < 80_000


@pytest.mark.parametrize(
    "prompt",
    ["Write a poem about rain.", "Tell me about cats. Do not repeat yourself.", "Erzähl mir etwas über Katzen."],
)
def test_a_sentence_that_nobody_asked_to_repeat_has_no_room(prompt):
    stop, reported = stops(prompt, "The rain falls softly, and the cat sleeps on. " * 40)
    assert reported and stop < 600


def test_a_long_draft_may_be_copied_once():
    source = Path(json.encoder.__file__).read_text() + Path(json.decoder.__file__).read_text()
    assert stops(PROBLEM, f"<think>{source}\nAgain:\n{source}") == (None, False)


def test_honest_replies_are_spared_and_every_loop_is_caught(data):
    for row in map(json.loads, gzip.decompress((data / "faults/guard.jsonl.gz").read_bytes()).splitlines()):
        stop, reported = stops(row["prompt"], row["text"])
        assert (stop is not None) == reported == (row["kind"] == "loop"), row["name"]


def test_a_repeated_formula_is_no_data():
    stop, reported = stops("The rate doubles at which temperature?", "\\[ \\ln(10) = 2.0 / T_2 \\]\n" * 80)
    assert stop < 1000 and reported
