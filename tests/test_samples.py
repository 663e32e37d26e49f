"""pass@k, votes and shortest-of-k, against brute force and real samples."""

import random
from collections import Counter
from itertools import combinations, permutations
from statistics import mean

import pytest

import thinkcost
from thinkcost import Vote


def log_of(items):
    """Each sample is an answer and its tokens. The answer 1 is correct, and None is a cut."""
    return [
        {"item": f"q{item}", "sample": number, "final_answer": answer, "tokens": tokens, "correct": answer == "1"}
        | {"finish_reason": "stop" if answer else "length"}
        for item, samples in enumerate(items)
        for number, (answer, tokens) in enumerate(samples)
    ]


def strategies(run, capped=False):
    return {(each.name, each.k, each.cap): each for each in (run.capped if capped else run.strategies)}


def majority(drawn):
    votes = Counter(answer for answer, _ in drawn if answer)
    leaders = [answer for answer in votes if votes[answer] == max(votes.values())]
    return leaders.count("1") / len(leaders) if leaders else 0, sum(tokens for _, tokens in drawn)


def shortest(drawn):
    least, answer = min(((tokens, answer) for answer, tokens in drawn if answer), default=(1e9, None))
    return answer == "1", sum(min(tokens, least) for _, tokens in drawn)


def voted(drawn, most):
    vote = Vote(most)
    any(vote.add(*sample) for sample in drawn)
    return vote.answer == "1", vote.tokens


def passed(drawn):
    return any(answer == "1" for answer, _ in drawn), sum(tokens for _, tokens in drawn)


@pytest.mark.parametrize(("size", "error"), [(3, 1e-6), (6, 1e-6), (9, 0.015)])
def test_every_strategy_agrees_with_brute_force(size, error):
    rng = random.Random(size)
    lengths = iter(rng.sample(range(100, 3000), 200))
    items = [[(rng.choice(["1", "1", "2", "3", None]), next(lengths)) for _ in range(size)] for _ in range(12)]
    run = thinkcost.samples(log_of(items), range(1, size + 1)).data.runs[0]
    assert run.capped and {each.name for each in run.strategies} == {"pass", "majority", "shortest", "vote"}
    for point in run.strategies + run.capped:
        cap, results = point.cap or 1e9, []
        for samples in items:
            samples = [(answer, tokens) if tokens <= cap else (None, cap) for answer, tokens in samples]
            if point.name == "vote":
                orders = permutations(samples) if size < 7 else (rng.sample(samples, size) for _ in range(1000))
                own = [voted(order, point.k) for order in orders]
            else:
                rule = {"pass": passed, "majority": majority, "shortest": shortest}[point.name]
                own = [rule(drawn) for drawn in combinations(samples, point.k)]
            results.append([mean(column) for column in zip(*own, strict=True)])
        accuracy, tokens = map(mean, zip(*results, strict=True))
        assert point.accuracy.value == pytest.approx(accuracy, abs=error), point
        assert point.mean_tokens.value == pytest.approx(tokens, rel=error), point


def test_each_item_has_the_same_weight_and_the_order_of_rows_none():
    rng = random.Random(0)
    items = [[(rng.choice("123"), rng.randrange(100, 900)) for _ in range(8)] for _ in range(30)]
    rows = log_of([[("1", 100)] * 200, *items, [("1", 100)] * 2])
    result = thinkcost.samples(rows)
    each = [mean(answer == "1" for answer, _ in samples) for samples in items]
    assert result.data.runs[0].strategies[0].accuracy.value == pytest.approx(mean([1, 1, *each]))
    assert "1 item had fewer than 8 samples" in " ".join(result.data.notes)
    assert thinkcost.samples(rng.sample(rows, len(rows))).data.runs == result.data.runs


def test_the_rl_checkpoint(data):
    found = strategies(thinkcost.samples(data / "studies/rl-steps", [16]).data.runs[0])
    assert found["pass", 16, None].accuracy.value == pytest.approx(0.537, abs=0.0005)
    assert found["majority", 16, None].accuracy.value == pytest.approx(0.24, abs=0.012)


def test_the_vote_saves_most_tokens_of_a_majority_of_64_within_half_a_point(data):
    runs = [strategies(run) for run in thinkcost.samples(data / "studies/many-samples.parquet").data.runs]
    pairs = [(run["vote", 32, None], run["majority", 64, None]) for run in runs]
    assert mean(1 - vote.mean_tokens.value / whole.mean_tokens.value for vote, whole in pairs) > 0.82
    assert mean(vote.accuracy.value - whole.accuracy.value for vote, whole in pairs) > -0.005


def simulated(seed, answer_of):
    rng = random.Random(seed)
    lengths = ([round(rng.lognormvariate(7, 0.8)) + 1 for _ in range(16)] for _ in range(60))
    return log_of([[(answer_of(rng, tokens, item), tokens) for tokens in own] for item, own in enumerate(lengths)])


def test_longer_or_more_follows_where_the_right_answers_are():
    def wrong(rng):
        return str(rng.randrange(2, 50))

    long_ones = simulated(0, lambda rng, tokens, _: "1" if tokens > 4200 and rng.random() < 0.9 else wrong(rng))
    assert "? Longer:" in thinkcost.samples(long_ones).data.runs[0].advice
    short_ones = simulated(
        0, lambda rng, tokens, _: "2" if tokens > 1100 else "1" if rng.random() < 0.5 else wrong(rng)
    )
    best = thinkcost.samples(short_ones, tokens=12_000).data.runs[0]
    assert "? More:" in best.advice and "pass@" not in best.advice


def test_a_choice_among_useless_strategies_is_seldom_advised():
    """Each answer is right or wrong by a coin toss, so nothing beats one sample."""
    logs = (simulated(seed, lambda rng, *_: rng.choice("12")) for seed in range(20))
    assert sum("Use " in thinkcost.samples(log).data.runs[0].advice for log in logs) <= 1


def test_what_a_log_cannot_show_is_said():
    one = thinkcost.samples(log_of([[("1", 100)], [("2", 200)]] * 10)).data.runs[0]
    assert "--samples" in one.advice and not one.budgets
    rows = simulated(0, lambda rng, *_: rng.choice("12"))
    code = thinkcost.samples([row | {"final_answer": None} for row in rows], [4, 99])
    assert {each.name for each in code.data.runs[0].strategies} == {"pass", "shortest"}
    assert all(text in " ".join(code.data.notes) for text in ("No vote was replayed", "No figures for k = 99"))
    assert "grade" in thinkcost.samples([row | {"correct": None} for row in rows]).data.runs[0].advice


def test_a_vote_joins_spellings_and_keeps_other_answers_apart():
    vote = Vote()
    assert [vote.add(each, 100) for each in (r"\frac{1}{2}", "0.5", " .50 ")] == [False, False, True]
    assert (vote.answer, vote.samples, vote.tokens) == (r"\frac{1}{2}", 3, 300)
    for one, other in (
        ("[0, 1)", "(0, 1)"),
        ("[0, 1)", "(0, 1]"),
        ("12", "1, 2"),
        ("-3", "3"),
        ("Paris", "Lyon"),
        (0, 1),
    ):
        vote = Vote()
        assert not any(vote.add(each, 100) for each in (one, other) * 3), one


def test_a_quick_guess_and_missing_values_do_not_win_a_vote():
    vote = Vote()
    assert not any(vote.add(*each) for each in [("7", 10), ("42", 5000), *[(float("nan"), 5000)] * 4, ("42", 5000)])
    assert any(vote.add("42", 5000) for _ in range(4)) and vote.answer == "42"


def test_a_vote_ends_even_with_no_answers_and_refuses_bad_counts():
    vote = Vote(most=5)
    assert [vote.add(None, 0) for _ in range(5)] == [False] * 4 + [True] and vote.answer is None
    for tokens in None, -1, float("nan"):
        with pytest.raises(ValueError, match="tokens must be"):
            vote.add("7", tokens)
