"""Real tables whose column names say nothing are read right or asked about, and never misread."""

import csv
import gzip
import io
import json
import random
import string
from dataclasses import dataclass
from functools import cache

import polars as pl
import pytest

import thinkcost

# One table of each layout: the other files of a folder have the same columns.
TABLES = [
    "agents/swe-bench-calls.parquet",
    "agents/tau2-calls.parquet",
    "studies/calls-over-time.csv.gz",
    "studies/first-answer.jsonl.gz",
    "studies/five-benchmarks/Qwen-2.5-3B-rlft/math_eval/amc23/*.jsonl.gz",
    "studies/forced-answers.jsonl.gz",
    "studies/lineage/gpt-oss-120b.jsonl.gz",
    "studies/lineage/o3-mini.jsonl.gz",
    "studies/lineage-counts.csv",
    "studies/many-samples.parquet",
    "studies/math500-graded/*.jsonl.gz",
    "studies/sky-t1/reflection-0.5-amc23.jsonl.gz",
    "studies/ten-languages/de.jsonl.gz",
    "studies/token-economy/evaluation_stats.csv",
    "wild/*/aqua_gpt4_*.jsonl",
    "wild/*/eval_results.jsonl.gz",
    "wild/*/eval_results_*.csv.gz",
    "wild/*/example_model_solutions.jsonl",
    "wild/*/Gemini-Pro-CoT.jsonl",
    "wild/*/glm_creative_*.jsonl.gz",
    "wild/*/gpt-4 - baseline - aqua-rat-100.csv",
    "wild/*/gpt-4o_Baseline.jsonl.gz",
    "wild/*/gpt-5.2_batch_response.jsonl.gz",
    "wild/*/gpt4_reasoning.csv",
    "wild/*/internlm2_math_*.jsonl.gz",
    "wild/*/llm_calls.jsonl.gz",
    "wild/*/MAC_benchmark_detailed.csv",
    "wild/*/nl4opt_gpt5_pot_full.csv",
    "wild/*/reasoning_budget_sweep.csv",
    "wild/*/responses.jsonl.gz",
    "wild/*/results.csv.gz",
    "wild/*/results.jsonl.gz",
    "wild/*/sample-analytics.jsonl.gz",
]
# A log is whole without these, and then has other runs or our own grades. Nothing shows what they were.
OPTIONAL = {"run", "step", "prompt_id", "score", "final_answer", "correct_answer"}
MOST_ROWS, MOST_CHARACTERS, FEWEST_ROWS = 200, 150_000, 20


@dataclass(frozen=True)
class Figures:
    responses: list[int]  # of each run
    tokens: int | None
    tokens_estimated: bool
    correct: list[int] | None  # of each run; None if nothing is graded
    ungraded: int


def figures_of(path):
    table = thinkcost.load(path)
    is_correct = pl.col("outcome") == "correct"
    runs = table.group_by("run", "step", maintain_order=True).agg(pl.len(), is_correct.sum())
    is_graded = table["outcome"].is_in(["correct", "wrong"]).any()
    return Figures(
        responses=runs["len"].to_list(),
        tokens=table["tokens"].sum() if table["tokens"].count() else None,
        tokens_estimated=table["tokens_estimated"].any(),
        correct=runs["outcome"].to_list() if is_graded else None,
        ungraded=(table["outcome"] == "ungraded").sum(),
    )


def read_rows(path):
    if path.suffix == ".parquet":
        return pl.read_parquet(path).to_dicts()
    content = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    if ".csv" in path.suffixes:
        return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))
    return [json.loads(line) for line in content.splitlines() if line.strip()]


def some_of(rows):
    """Rows from all over the table, in their order."""
    row_size = sum(len(str(row)) for row in rows[:MOST_ROWS]) / len(rows[:MOST_ROWS])
    count = min(len(rows), MOST_ROWS, max(FEWEST_ROWS, int(MOST_CHARACTERS / row_size)))
    return [rows[place] for place in sorted(random.Random(0).sample(range(len(rows)), count))]


class Table:
    """Some rows of a real table, which can be saved in their own format under other column names."""

    def __init__(self, source, folder):
        self.rows = some_of(read_rows(source))
        self.columns = list(dict.fromkeys(name for row in self.rows for name in row))
        self.path = folder / source.name.removesuffix(".gz")
        self.truth = figures_of(self.save({}))

    def save(self, names):
        rows = [{names.get(name, name): value for name, value in row.items()} for row in self.rows]
        if self.path.suffix == ".parquet":
            pl.DataFrame(rows, infer_schema_length=None).write_parquet(self.path)
        elif self.path.suffix == ".csv":
            with self.path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
        else:
            self.path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return self.path

    def read_as(self, names):
        """The figures under those names, or None if thinkcost asks."""
        try:
            return figures_of(self.save(names))
        except thinkcost.InputError:
            return None


@pytest.fixture(scope="module")
def table_at(data, tmp_path_factory):
    @cache
    def prepare(pattern):
        [source] = data.glob(pattern)
        return Table(source, tmp_path_factory.mktemp("log"))

    return prepare


def numbered(columns, rng):
    return {name: f"c{number}" for number, name in enumerate(rng.sample(columns, len(columns)))}


def lettered(columns, rng):
    return {name: "".join(rng.choices(string.ascii_lowercase, k=7)) for name in columns}


def is_right_or_openly_unknown(got, truth):
    """An estimate may stand in for a count. In place of another estimate, it shows that another text was read."""
    is_new_estimate = got.tokens_estimated and not truth.tokens_estimated
    tokens_hold = got.tokens in (truth.tokens, None) or is_new_estimate
    grades_hold = got.correct is None or (got.correct, got.ungraded) == (truth.correct, truth.ungraded)
    return got.responses == truth.responses and tokens_hold and grades_hold


@pytest.mark.parametrize("rename", [numbered, lettered])
@pytest.mark.parametrize("pattern", TABLES)
def test_with_every_column_renamed(table_at, pattern, rename):
    table = table_at(pattern)
    names = rename(table.columns, random.Random(pattern))
    assert table.read_as(names) in (table.truth, None), names


@pytest.mark.parametrize("pattern", TABLES)
def test_with_one_column_renamed(table_at, pattern):
    table = table_at(pattern)
    readings = {column: table.read_as({column: "c7"}) for column in table.columns if column not in OPTIONAL}
    misread = {
        column: got for column, got in readings.items() if got and not is_right_or_openly_unknown(got, table.truth)
    }
    assert not misread, f"under the true names: {table.truth}"
