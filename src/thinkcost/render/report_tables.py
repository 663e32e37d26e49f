"""The tables of a report's figures."""

from typing import Any

from thinkcost.diagnose.report_data import RunReport
from thinkcost.numerals import rounded
from thinkcost.render.blocks import BLANK, RUN, Cell, Column, Table, estimate, number, table, tilde
from thinkcost.schema import OUTCOMES

# A figure with one of these words in its key depends on token counts.
_IN_TOKENS = ("tokens", "overhead", "coupling", "verbosity", "efficiency", "loop_share")


def _lookup(run: RunReport, path: str) -> Any:
    value: Any = run
    for step in path.split("."):
        value = value.get(step) if isinstance(value, dict) else getattr(value, step, None)
    return value


def figure(title: str, path: str, unit: str = "", meaning: str = "") -> Column:
    counted = any(word in path for word in _IN_TOKENS)
    return Column(
        title, lambda run: estimate(_lookup(run, path), unit, estimated=counted and run.tokens_estimated), meaning
    )


def _number(title: str, path: str, form: str = ",.0f", meaning: str = "") -> Column:
    return Column(title, lambda run: number(_lookup(run, path), form), meaning)


def _quantile(name: str) -> Column:
    def cell(run: RunReport) -> Cell:
        if run.lengths and run.lengths[name] is None:
            return Cell("> cap", "", 1e18)
        return number(_lookup(run, f"lengths.{name}"), estimated=run.tokens_estimated)

    return Column(name, cell)


def _knee(run: RunReport) -> Cell:
    knee = _lookup(run, "workload.knee")
    if not knee:
        return BLANK
    return Cell(f"at {knee.workload:,g}", f"{rounded(knee.slope_before)} → {rounded(knee.slope_after)}", knee.workload)


def _r2(run: RunReport) -> Cell:
    fit = run.workload
    if not fit or fit.r2 is None:
        return BLANK
    return Cell(f"{fit.r2:.2f}", "" if fit.reliable else "unreliable", fit.r2)


def _money(title: str, kind: str) -> Column:
    def cell(run: RunReport) -> Cell:
        if not run.cost_split or kind == "looping" and not run.traces:
            return BLANK
        spent = getattr(run.cost_split, kind)
        return Cell(tilde(run.tokens_estimated) + "$" + rounded(spent, 3), "", spent)

    return Column(title, cell)


_PER_CALL = [
    figure("calls for\nan episode", "per_call.calls", "", "Times the tokens for a call, that is the mean tokens."),
    figure("input for\na call", "per_call.input_tokens", "tokens"),
    figure("output for\na call", "per_call.tokens", "tokens"),
    figure("cost for\na call", "per_call.cost", "$"),
]


_TABLES = {
    "Decomposition": [
        figure("completion", "completion", "%", "Share of responses that were not cut."),
        figure(
            "correct when\ncompleted", "conditional_correctness", "%", "Share of completed responses that are correct."
        ),
        figure("accuracy", "accuracy", "%", "Completion times correctness."),
        figure("mean tokens", "mean_tokens", "tokens", "Over all responses, failures included."),
        figure("correct per\n1k tokens", "correct_per_1k_tokens", "", "A run that gives up early also scores high."),
        figure("mean tokens\nwhen correct", "mean_tokens_correct", "tokens", "Over correct responses only."),
        figure(
            "verbosity\nscore",
            "verbosity_score",
            "",
            "Reference length divided by mean tokens when correct. Higher means shorter.",
        ),
        figure("efficiency", "efficiency", "", "Accuracy times verbosity score."),
    ],
    "Calls": _PER_CALL,
    "Outcomes": [_number(name.replace("_", " "), f"outcomes.{name}") for name in OUTCOMES],
    "Lengths": [
        *map(_quantile, ("p10", "median", "p90", "p99", "max")),
        _number("cap", "cap", meaning="Where responses were cut, or else the cap asked for."),
        _number("asked for", "cap_asked", meaning="Where the server applied another cap, or none."),
    ],
    "Ranks": [
        _number("by accuracy", "rank.accuracy", "g"),
        _number("by correct per\n1k tokens", "rank.correct_per_1k_tokens", "g"),
        Column(
            "on the frontier",
            lambda run: {True: Cell("yes"), False: Cell("no"), None: BLANK}[_lookup(run, "rank.frontier")],
            "No other run is as accurate for fewer tokens.",
        ),
    ],
    "Money": [
        figure("per correct answer", "cost_per_correct", "$"),
        _money("on loops", "looping"),
        _money("on other cuts", "cut"),
    ],
    "Workload": [
        figure("overhead", "workload.overhead", "tokens", "Tokens spent on every item, even the smallest."),
        figure("coupling", "workload.coupling", "", "Tokens for each further unit of workload."),
        Column("R²", _r2, "How much of the variation the line explains."),
        figure("tokens per unit", "workload.tokens_per_unit", "", "Mean of tokens divided by workload."),
        figure("kappa", "workload.kappa", "", "Below 1, tokens per unit fall as items get harder."),
        figure("elasticity", "workload.elasticity", "", "Percent more tokens for 1% more workload."),
        Column("knee", _knee, "Where the slope changes, and from what to what."),
    ],
    "Anatomy": [
        figure("up to the\nanswer", "anatomy.to_answer", "%", "Reasoning until the final answer is first claimed."),
        figure(
            "after it", "anatomy.after_answer", "%", "Reasoning after that. It is the most that stopping could save."
        ),
        figure("in loops", "anatomy.looping", "%"),
        figure("reply", "anatomy.reply", "%"),
        figure("unknown", "anatomy.unknown", "%", "Hidden reasoning, and traces that claim no final answer."),
        _number("answer\nchanged", "answers.changed", meaning="Responses whose first claim is not their final answer."),
        _number(
            "answer\nlost", "answers.lost", meaning="Responses that claimed the gold answer, and ended wrong or cut."
        ),
    ],
    "Traces": [
        figure(
            "grounding",
            "traces.grounding",
            "%",
            "Share of the prompt's numbers, names and terms that the trace mentions.",
        ),
        figure("repetition", "traces.repetition", "%", "Share of the trace's word 4-grams that occur more than once."),
        figure(
            "prompt\ncopying", "traces.prompt_copying", "%", "Share of the trace's word 4-grams that are in the prompt."
        ),
        figure("tokens\nin loops", "traces.loop_share", "%", "Share of all tokens."),
        _number("looping", "traces.looping", meaning="Responses with a loop."),
    ],
}


_SHORT = [
    figure("completed", "completion", "%"),
    figure("then\ncorrect", "conditional_correctness", "%"),
    figure("mean\ntokens", "mean_tokens", "tokens"),
    figure("verbosity\nscore", "verbosity_score"),
    figure("grounding", "traces.grounding", "%"),
    figure("repetition", "traces.repetition", "%"),
    figure("prompt\ncopying", "traces.prompt_copying", "%"),
]


def short_table(runs: list[RunReport]) -> list[Table]:
    """The one table of the output without --details. Only a single run has room for its intervals."""
    columns = [*_SHORT[:2], *_PER_CALL] if all(run.is_agent for run in runs) else _SHORT
    columns = columns if len(runs) == 1 else [column.without_intervals() for column in columns]
    return table("Decomposition", [RUN, *columns], runs)


def all_tables(runs: list[RunReport], rank_correlation: float | None) -> list[Table]:
    with_claims = [run for run in runs if run.answers]
    tables = [
        each
        for name, columns in _TABLES.items()
        for each in table(name, [RUN, *columns], with_claims if name == "Anatomy" else runs)
    ]
    for each in tables:
        if each.title == "Ranks" and rank_correlation is not None:
            each.title = f"Ranks (their correlation is {rank_correlation:.2f})"
    return tables
