import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from thinkcost.errors import InputError
from thinkcost.experiment.puzzles import puzzles


def pairs(text):
    return dict(pair.split(" = ") for pair in text.split(" and "))


def parse(prompt):
    people = {name: pairs(has) for name, has in re.findall(r"^(\w+) has (.*)\.$", prompt, re.M)}
    found = re.findall(r"^\d+\. Everyone who has (.*) now has (.*)\.$", prompt, re.M)
    name, attribute, options = re.search(r"What is (\w+)'s (\w+) .* one of: (.*)\.", prompt).groups()
    return people, [(pairs(a), pairs(b)) for a, b in found], name, attribute, options.split(", ")


def solve(prompt):
    """The answer, workload and number of needles, from the text alone."""
    people, statements, name, attribute, _ = parse(prompt)
    workload = needles = 0
    for conditions, changes in statements:
        workload += len(conditions)
        for who, has in people.items():
            if all(has[key] == value for key, value in conditions.items()):
                has.update(changes)
                if who == name:
                    workload += len(changes)
                    needles += 1
        assert list(people.values()).count(people[name]) == 1
    return people[name][attribute], workload, needles


@given(st.integers(), st.integers(1, 60), st.integers(1, 10), st.floats(0.01, 1))
def test_a_solver_that_reads_the_text_agrees(seed, length, width, share):
    for task in puzzles(3, seed, statements=[length], attributes=[width], needles=[share]):
        assert solve(task["prompt"]) == (task["gold"], task["workload"], max(1, round(length * share)))
        people, statements, _, _, options = parse(task["prompt"])
        assert (len(people), len(statements), len(options)) == (max(width, 2), length, max(width + 1, 3))
        assert task["prompt"].endswith("<answer>value</answer>.")


def test_the_default_grid_is_covered_evenly_and_solved():
    tasks = puzzles(96)
    assert list(Counter((t["statements"], t["attributes"], t["needles"]) for t in tasks).values()) == [2] * 48
    assert all(solve(task["prompt"])[:2] == (task["gold"], task["workload"]) for task in tasks)


def test_a_seed_fixes_the_puzzles_and_an_id_means_one_puzzle():
    assert puzzles(5, 1) == puzzles(9, 1)[:5]
    tasks = puzzles(60, 1) + puzzles(60, 11) + puzzles(60, -1) + puzzles(60, 1, statements=[7])
    assert len({task["item"] for task in tasks}) == len({task["prompt"] for task in tasks}) == 240


def blind_guesses(prompt):
    """Answers that follow nobody's state."""
    people, statements, name, attribute, options = parse(prompt)
    start = people[name]
    given = [changes[attribute] for _, changes in statements if attribute in changes]
    tested = [conditions[attribute] for conditions, _ in statements if attribute in conditions] or options
    return {
        "first option": options[0],
        "last option": options[-1],
        "starting value": start[attribute],
        "first given": given[0],
        "last given": given[-1],
        "second last given": given[-2],
        "third last given": given[-3],
        "most given": max(options, key=given.count),
        "least given": min(options, key=given.count),
        "last tested": tested[-1],
        "not the last tested": next(value for value in options if value != tested[-1]),
        "most tested": max(options, key=tested.count),
        "least tested": min(options, key=tested.count),
    }


def guess_rates(tasks):
    right = Counter()
    for task in tasks:
        right.update(name for name, guess in blind_guesses(task["prompt"]).items() if guess == task["gold"])
    chance = sum(1 / max(task["attributes"] + 1, 3) for task in tasks) / len(tasks)
    return {name: hits / len(tasks) for name, hits in right.most_common()}, chance


@pytest.mark.parametrize("width", [2, 3, 10])
@pytest.mark.parametrize("share", [0.1, 0.5, 0.8])
def test_blind_guesses_do_little_better_than_chance(width, share):
    rates, chance = guess_rates(puzzles(500, statements=[50], attributes=[width], needles=[share]))
    assert max(rates.values()) < chance + 0.09, rates


@pytest.mark.parametrize(
    "bad", [{"count": 0}, {"statements": [0]}, {"attributes": [11]}, {"needles": [50]}, {"needles": []}]
)
def test_impossible_settings_are_named(bad):
    with pytest.raises(InputError, match=f"--{next(iter(bad))}"):
        puzzles(**{"count": 1} | bad)
