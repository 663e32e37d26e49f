"""Simulated records, and short ways to get at results."""

import json
import random

import thinkcost


def reports(source, **options):
    return {run["name"]: run for run in thinkcost.analyze(source, **options).to_dict()["runs"]}


def report(source, **options):
    [run] = reports(source, **options).values()
    return run


def change(source, baseline="a", **options):
    [comparison] = thinkcost.compare(source, baseline, **options).to_dict()["comparisons"]
    return comparison


def remedies(run):
    return " ".join(finding["remedy"] for finding in run["findings"])


def write_lines(path, rows):
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def prose(words, seed=0):
    rng = random.Random(seed)
    made_up = ("".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 7))) for _ in range(words))
    return " ".join("the" if place % 9 == 4 else word for place, word in enumerate(made_up)) + "."


def exact_run(name, responses, completed, correct, tokens, cap=None, **shared):
    """Exactly those counts. `tokens` gives a completed response's length from its number."""
    return [
        {"run": name, "item": number, "completed": number < completed, "correct": number < correct}
        | {"token_count": tokens(number) if number < completed or not cap else cap}
        | {key: value(number) for key, value in shared.items()}
        for number in range(responses)
    ]


def base_and_fine_tuned():
    """The second worked example: overhead 180 and 620, coupling 12 and 28, repetition 0.04 and 0.19."""

    def workload(number):
        return 5 + number * 7 % 30

    def run(name, completed, correct, overhead, coupling, repeated):
        def tokens(number):
            return overhead + coupling * workload(number)

        def trace(number):
            words = prose(int(0.7 * tokens(number)), number).split()
            return " ".join(words + words[: int(repeated * len(words)) + 3])

        return exact_run(name, 500, completed, correct, tokens, workload=workload, trace=trace)

    return run("base", 495, 446, 180, 12, 0.04) + run("fine-tuned", 490, 456, 620, 28, 0.19)
