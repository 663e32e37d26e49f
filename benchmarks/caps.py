"""Back-tests of the forecast and of the recommended cap, on real runs: python -m benchmarks.caps"""

import sys
from pathlib import Path

import numpy as np
import polars as pl

import thinkcost
from thinkcost.analyse.cap_search import lower_cap
from thinkcost.analyse.forecast import WINDOW, at_cap
from thinkcost.analyse.replay import replay
from thinkcost.analyse.runs import split_runs

WINDOWS = (1 / 4, 1 / 3, 1 / 2, WINDOW, 3 / 4)


def cases(table, caps=(4096, 8192, 16384)):
    """Real runs cut wherever that cuts 10% to 60%, with the known truth at 1.5 and 2 times that cap."""
    # Only the lengths matter here, and not what each model's service does with a cap.
    for run in split_runs(table.with_columns(table["model"].clear(table.height))):
        for cap in caps:
            short = replay(run, cap)
            for target in (int(1.5 * cap), 2 * cap):
                if 0.1 <= short.cut.mean() <= 0.6 and not (run.cut & (run.tokens < target)).any():
                    yield short, target, replay(run, target)


def forecast_errors(table, **options):
    """One row for each case: the error in accuracy points of each way to forecast."""
    rows = []
    for short, target, truth in cases(table, **options):
        actual, forecast = truth.correct.mean(), at_cap(short, target)
        if any(at_cap(short, target, window).declined for window in WINDOWS):
            continue
        guesses = {str(window): at_cap(short, target, window).accuracy.value for window in WINDOWS}
        guesses |= {"thumb": short.correct[~short.cut].mean(), "nothing": short.correct.mean()}
        truths = {"accuracy": actual, "completion": 1 - truth.cut.mean(), "mean_tokens": truth.tokens.mean()}
        held = {
            f"{name} held": getattr(forecast, name).low - 1e-6 <= value <= getattr(forecast, name).high + 1e-6
            for name, value in truths.items()
        }
        errors = {name: 100 * abs(guess - actual) for name, guess in guesses.items()}
        width = 100 * (forecast.accuracy.high - forecast.accuracy.low)
        rows.append({"run": short.name, "width": width} | errors | held)
    return pl.DataFrame(rows)


def left_out_error(errors):
    """Each model is forecast with the window that suits the other models best."""
    own = []
    for name in errors["run"].unique():
        others = errors.filter(pl.col("run") != name)
        own.extend(errors.filter(run=name)[min(map(str, WINDOWS), key=lambda window: others[window].mean())])
    return float(np.mean(own))


def promises_kept(table, splits=40, max_loss=0.01):
    """The share of splits in which the other half loses no more than the limit, plus its sampling noise."""
    rng, kept = np.random.default_rng(0), []
    for run in split_runs(table):
        for _ in range(splits):
            half = (rng.permutation(run.items.count) % 2 == 0)[run.items.index]
            if fitted := lower_cap(run.only(half), max_loss):
                lost = (run.correct & (run.tokens > fitted.cap))[~half]
                kept.append(lost.mean() <= max_loss + 1.645 * np.sqrt(max_loss * (1 - max_loss) / len(lost)))
    return float(np.mean(kept))


def main(data):
    lineage = thinkcost.load(data / "studies/lineage-counts.csv")
    others = [
        thinkcost.load(data / "harness/evalscope/math500"),
        thinkcost.load(data / "studies/token-economy/evaluation_stats.csv", map={"tokens": "tokens_completion"}),
    ]
    tables = {
        "lineage-counts.csv": forecast_errors(lineage),
        "MATH-500": forecast_errors(others[0], caps=(1024, 2048, 4096)),
        "token-economy": forecast_errors(others[1], caps=(1024, 2048, 4096)),
    }
    rows = {
        "cases": lambda errors: f"{errors.height}",
        "every cut response finishes, and is as often right": lambda errors: f"{errors['thumb'].mean():.1f}",
        "nothing changes": lambda errors: f"{errors['nothing'].mean():.1f}",
        "thinkcost": lambda errors: f"{errors[str(WINDOW)].mean():.1f}",
        "thinkcost, window chosen without the model": lambda errors: f"{left_out_error(errors):.1f}",
        "width of the interval": lambda errors: f"{errors['width'].mean():.0f}",
        "it holds the true accuracy": lambda errors: f"{errors['accuracy held'].mean():.0%}",
        "it holds the true completion": lambda errors: f"{errors['completion held'].mean():.0%}",
        "it holds the true mean tokens": lambda errors: f"{errors['mean_tokens held'].mean():.0%}",
    }
    print("| |", " | ".join(tables), "|\n|---|" + "--:|" * len(tables))
    for title, cell in rows.items():
        print(f"| {title} |", " | ".join(map(cell, tables.values())), "|")
    for name, table in (("lineage-counts.csv", lineage), ("MATH-500", others[0])):
        print(
            f"Promise kept on {name}:",
            *(f"{promises_kept(table, max_loss=loss):.1%} at {loss}" for loss in (0.01, 0.05)),
        )
    doubled = split_runs(thinkcost.load(data / "studies/lineage-two-caps/cap-65535.jsonl.gz"))[0]
    halved = replay(doubled, 32768)
    forecast = at_cap(halved, 65535).accuracy
    print(f"minimax-m2: {halved.correct.sum()} correct at 32,768; forecast at 65,535 {80 * forecast.value:.1f} "
          f"({80 * forecast.low:.0f} to {80 * forecast.high:.0f}); true {doubled.correct.sum()}; "
          f"rule of thumb {80 * halved.correct[~halved.cut].mean():.0f}")  # fmt: skip


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "../shared/data"))
