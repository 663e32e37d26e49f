"""Seeded state-tracking puzzles with a known workload, after the design of CogniLoad (Kaiser et al.).

A needle is a statement that applies to the person whom the question is about.

A person, a statement's conditions and its changes are each a set of (attribute, value) pairs, held as the
bits of an int. So a person meets the conditions if `person & conditions == conditions`.
"""

import functools
import itertools
from collections.abc import Sequence
from random import Random
from typing import Annotated, Any

from thinkcost.command_option import Option
from thinkcost.errors import InputError

NAMES = ["Ada", "Bruno", "Chen", "Dalia", "Emil", "Farah", "Goran", "Hana", "Ivo", "Jun", "Kofi", "Lena"]
VALUES = {
    "hat": "red blue green yellow black white purple pink brown grey beige",
    "pet": "cat dog rabbit parrot hamster turtle ferret goat lizard pony duck",
    "drink": "tea coffee milk juice water cider cocoa lemonade soda kefir punch",
    "sport": "tennis golf rugby hockey judo rowing cycling boxing skiing archery fencing",
    "job": "baker nurse pilot farmer tailor judge plumber dentist teacher chemist miner",
    "fruit": "apple pear plum mango cherry banana grape melon peach fig kiwi",
    "instrument": "piano violin flute drum harp cello trumpet guitar oboe banjo tuba",
    "vehicle": "bus tram truck van scooter tractor canoe taxi train ferry sled",
    "tree": "oak pine birch maple willow elm cedar beech poplar spruce palm",
    "metal": "iron copper tin zinc nickel brass steel bronze cobalt titanium platinum",
}
RULES = (
    "Apply the statements below in order. Each applies to everyone who meets all of its conditions at that "
    "moment. It replaces the values that it names, and leaves all others as they are."
)


def puzzles(
    count: Annotated[int, Option("N", "how many puzzles to make")],
    seed: Annotated[int, Option("S", "the same seed gives the same puzzles")] = 0,
    *,
    statements: Annotated[Sequence[int], Option("N", "statements in a puzzle")] = (20, 50, 100, 250),
    # 1 is not a default: with one attribute, a blind guess is right half the time.
    attributes: Annotated[Sequence[int], Option("D", "attributes of a person, 1 to 10")] = (2, 3, 5, 10),
    needles: Annotated[Sequence[float], Option("P", "the share of statements that matter")] = (0.1, 0.5, 0.9),
) -> list[dict[str, Any]]:
    """Make tasks with `item`, `prompt`, `gold` and `workload`, spread evenly over all combinations of the settings."""
    if count < 1:
        raise InputError(f"--count must be 1 or more, not {count}")
    if not statements or min(statements) < 1:
        raise InputError("--statements must be 1 or more")
    if not attributes or not all(1 <= number <= len(VALUES) for number in attributes):
        raise InputError(f"--attributes must be from 1 to {len(VALUES)}")
    if not needles or not all(0 < share <= 1 for share in needles):
        raise InputError("--needles must be shares above 0 and up to 1, such as 0.25")
    grid = list(itertools.product(statements, attributes, needles))
    Random(f"grid {seed}").shuffle(grid)  # so that a few puzzles are not all short ones
    return [
        _puzzle(f"s{seed}-{number}-n{n}-d{d}-p{share:g}", n, d, share)
        for number, (n, d, share) in zip(range(count), itertools.cycle(grid))
    ]


class _World:
    """The attributes and values that puzzles with `width` attributes use."""

    def __init__(self, width: int) -> None:
        size = max(width + 1, 3)
        self.attributes = list(VALUES)[:width]
        self.values = [VALUES[name].split()[:size] for name in self.attributes]
        self.bits = [[1 << (row * size + column) for column in range(size)] for row in range(width)]
        self.masks = [sum(bits) for bits in self.bits]
        self.subsets = [[sum(masks) for masks in itertools.combinations(self.masks, k + 1)] for k in range(width)]
        self.phrases = {
            bit: f"{name} = {value}"
            for name, values, bits in zip(self.attributes, self.values, self.bits, strict=True)
            for value, bit in zip(values, bits, strict=True)
        }

    # These two avoid Random.choice, which would double the time to make a puzzle.
    def random_person(self, rng: Random) -> int:
        size, random = len(self.bits[0]), rng.random
        return sum([bits[int(random() * size)] for bits in self.bits])

    def random_attributes(self, rng: Random) -> int:
        of_one_size = self.subsets[int(rng.random() * len(self.subsets))]
        return of_one_size[int(rng.random() * len(of_one_size))]

    def describe(self, pairs: int) -> str:
        return " and ".join([self.phrases[bit] for mask in self.masks if (bit := pairs & mask)])


_world = functools.cache(_World)


def _puzzle(item: str, length: int, width: int, share: float) -> dict[str, Any]:
    rng, world = Random(item), _world(width)
    people: list[int] = []  # the first is the one asked about
    while len(people) < max(width, 2):
        if (person := world.random_person(rng)) not in people:
            people.append(person)
    names = rng.sample(NAMES, len(people))
    start = sorted(f"{name} has {world.describe(person)}." for name, person in zip(names, people, strict=True))
    asked = rng.randrange(width)

    lines, workload = [], 0
    for number, (needle, planned) in enumerate(_plan(rng, length, share, world.bits[asked]), 1):
        conditions, changes, people = _statement(rng, world, people, needle, world.masks[asked], planned)
        lines.append(f"{number}. Everyone who has {world.describe(conditions)} now has {world.describe(changes)}.")
        workload += conditions.bit_count() + needle * changes.bit_count()

    values = world.values[asked]
    question = (
        f"What is {names[0]}'s {world.attributes[asked]} at the end? It is one of: {', '.join(values)}.\n"
        "Give your final answer as <answer>value</answer>."
    )
    return {
        "item": item,
        "prompt": "\n\n".join(["At the start:\n" + "\n".join(start), RULES, "\n".join(lines), question]),
        "gold": values[world.bits[asked].index(people[0] & world.masks[asked])],
        "workload": workload,
        "statements": length,
        "attributes": width,
        "needles": share,
    }


def _plan(rng: Random, length: int, share: float, values: list[int]) -> list[tuple[bool, int]]:
    """For each statement: whether it is a needle, and the value that it must give the asked attribute (0 for any).

    With random statements, the last value mentioned would usually be the answer. So the closing statements give
    each value once, and each of them is equally likely to be the last needle. Those after it are decoys.
    """
    needles = max(1, round(length * share))
    closing = rng.sample(values, min(len(values), length))
    decoys = rng.randint(0, min(len(closing) - 1, length - needles))
    earlier = [True] * (needles - 1) + [False] * (length - needles - decoys)
    rng.shuffle(earlier)
    is_needle = [*earlier, True, *[False] * decoys]
    return list(zip(is_needle, [0] * (length - len(closing)) + closing, strict=True))


def _statement(
    rng: Random, world: _World, people: list[int], needle: bool, asked: int, planned: int
) -> tuple[int, int, list[int]]:
    """Return a statement's conditions and changes, and the people after it. The first person stays unique."""
    tries = 0
    while True:
        tries += 1
        if needle:
            subject = people[0]
        else:  # someone else, or a stranger, so that some statements apply to nobody
            other = int(rng.random() * len(people))
            subject = people[other] if other else world.random_person(rng)
        conditions = subject & world.random_attributes(rng)
        # With one or two attributes, the plan can make uniqueness impossible. So drop it after many tries.
        if planned and tries < 20:
            conditions &= ~asked  # a condition on the asked attribute would rule out one answer
        if not conditions or (not needle and people[0] & conditions == conditions):
            continue
        changed = world.random_attributes(rng)
        changes = world.random_person(rng) & changed
        if planned and tries < 60:
            changed, changes = changed | asked, changes & ~asked | planned
        kept = ~changed
        after = [one & kept | changes if one & conditions == conditions else one for one in people]
        if after.count(after[0]) == 1:
            return conditions, changes, after
