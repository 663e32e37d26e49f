"""Parsing options, output formats, untrusted text in them, and ending cleanly."""

import csv
import io
import json
import os
import pstats
import resource
import signal
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt
from simulated import write_lines

import thinkcost
from thinkcost import numerals
from thinkcost.analyse.intervals import Estimate
from thinkcost.render.report_blocks import report_blocks
from thinkcost.render.terminal import to_terminal

PROGRAM = [sys.executable, "-m", "thinkcost"]
COMMANDS = [["report"], ["budget"], ["compare", "--baseline", "plain"]]
NAMES = [
    "plain",
    "=cmd|' /C calc'!A0",
    "[red]x[/red]\x1b]0;title\x07\x9b2J",
    "<b>y</b> | ![i](http://x.test/i) @all\n# z",
]


@pytest.fixture
def hostile(tmp_path):
    row = {"tokens": 900, "correct": False, "prompt": NAMES[2], "trace": NAMES[2] * 150}
    return write_lines(tmp_path / "log.jsonl", [row | {"run": run, "item": item} for run in NAMES for item in NAMES])


@pytest.mark.parametrize("command", COMMANDS)
def test_untrusted_names_stay_text(cli, hostile, command):
    outputs = {form: cli(*command, hostile, "--format", form)[1] for form in ("table", "json", "csv", "markdown")}
    assert not any(control in text for text in outputs.values() for control in "\x1b\x07\x9b")
    assert "[red]x[/red]" in outputs["table"]
    assert json.dumps(NAMES[2]) in outputs["json"]
    cells = [cell for row in csv.reader(io.StringIO(outputs["csv"])) for cell in row]
    assert "'" + NAMES[1] in cells and not any(cell.startswith("=") for cell in cells)
    html = MarkdownIt("commonmark").enable("table").render(outputs["markdown"])
    assert "&lt;b&gt;y&lt;/b&gt; | ![i]" in html and not any(mark in html for mark in ("<b>", "<img", "<h1>", "@all"))


@pytest.mark.parametrize(
    "command", [["show"], ["responses"], ["responses", "--format", "csv"], ["show", "--run", "\x1b[2J"]]
)
def test_untrusted_traces_stay_text(cli, hostile, command):
    _, out, error = cli(*command, hostile)
    assert "u001b" in out + error and not any(control in out + error for control in "\x1b\x07\x9b")


def test_show_folds_the_loop(cli, examples):
    _, out, _ = cli("show", examples / "simulated", "--run", "greedy", "--item", "q009")
    assert "the loop begins here" in out and "⟧ × " in out and out.count("count that again") <= 3


@pytest.mark.parametrize("width", [60, 80])
def test_the_report_fits_the_terminal_and_leads_with_the_answer(lineage, width):
    lines = to_terminal(
        report_blocks(thinkcost.analyze(lineage, workload="size").data, False), width=width
    ).splitlines()
    assert max(map(len, lines)) <= width and lines[2].startswith("Best: deepseek-v3.2")
    assert not any("…" in line.replace("run …", "") for line in lines)


@pytest.mark.parametrize(
    ("estimate", "unit", "text"),
    [
        ((0.7333, 0.555, 0.858), "%", "73% (56–86)"),
        ((0.73331, 0.7306, 0.736), "%", "73.3% (73.1–73.6)"),
        ((9045.63, 6712.2, 12399.0), "tokens", "9,000 (6,700–12,400)"),
        ((0.110379, 0.0951, 0.1249), "", "0.11 (0.10–0.12)"),
        ((3712.0, -900.0, 21000.0), "tokens", "4,000 (-1,000 to 21,000)"),
        ((1234.0, None, None), "tokens", "1,230"),
    ],
)
def test_digits_follow_the_interval(estimate, unit, text):
    assert numerals.with_interval(Estimate(*estimate), unit) == text


def test_the_command_gives_what_the_library_does(cli, examples, tmp_path):
    result = thinkcost.analyze(examples / "simulated")
    assert cli("report", examples / "simulated", "-o", tmp_path / "out.json")[:2] == (0, "")
    assert json.loads((tmp_path / "out.json").read_text()) == result.to_dict()
    assert result.to_frame()["accuracy_low"].to_list() == [run["accuracy"]["low"] for run in result.to_dict()["runs"]]


def test_repeated_options_and_shares_reach_the_library(cli, tmp_path):
    log = write_lines(tmp_path / "log.jsonl", [{"a": 10 * n, "b": n % 2 == 0} for n in range(1, 41)])
    options = ["--cap", 100, "--map", "tokens=a", log, "--map=correct=b", "--cap", 300, "--max-loss", "30%"]
    result = thinkcost.budget(log, [100, 300], max_loss=0.3, map={"tokens": "a", "correct": "b"})
    assert json.loads(cli("budget", *options, "--format", "json", "-o", "-")[1]) == result.to_dict()


def test_puzzles_takes_lists_and_keeps_the_other_defaults(cli):
    _, out, _ = cli("puzzles", "--statements", 2, 5, "--seed", -1, "--count", 4)
    assert list(map(json.loads, out.splitlines())) == thinkcost.puzzles(4, -1, statements=[2, 5])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "required: COMMAND"),
        (["report"], "required: PATH. See `thinkcost report --help`"),
        (["compare", "log"], "required: --baseline"),
        (["run", "tasks"], "required: --model, -o/--output"),
        (["run", "tasks", "--model", "m", "-o", "log", "--system", "--guard"], "--system: expected one argument"),
        (["report", "log", "--\x1b[2J"], "unrecognized arguments: --\\u001b[2J"),
        (["report", "log", "--map", "tokens"], "NAME=VALUE"),
        (["run", "tasks", "--extra", '{"api_key":"c2VjcmV0="}'], "NAME=VALUE"),
        (["run", "tasks", "--extra", "api_key:c2VjcmV0=="], "NAME=VALUE"),
        (["report", "log", "--threshold", "completion=high"], "--threshold: completion"),
        (["responses", "log", "--format", "html"], "invalid choice"),
        (["budget", "log", "--cap", "1.7"], "invalid int"),
    ],
)
def test_a_usage_error_is_one_line(cli, arguments, cause):
    code, out, error = cli(*arguments)
    assert (code, out, error.count("\n")) == (2, "", 1) and cause in error


@pytest.mark.parametrize("command", ["report", "responses", "budget", "compare", "show", "puzzles", "run"])
def test_help_has_examples(cli, command):
    code, out, _ = cli(command, "--help")
    assert code == 0 and f"examples:\n  thinkcost {command} " in out


def test_a_profiler_can_write_its_profile(hostile, tmp_path):
    profile = tmp_path / "profile"
    subprocess.run([sys.executable, "-m", "cProfile", "-o", profile, *PROGRAM[1:], "report", hostile], check=True)
    assert "analyze" in pstats.Stats(str(profile)).get_stats_profile().func_profiles


def test_help_loads_nothing_heavy_and_counts_do_not_load_llvmlite(hostile, tmp_path):
    def imported(*arguments):
        done = subprocess.run(
            [sys.executable, "-X", "importtime", *PROGRAM[1:], *arguments], capture_output=True, text=True, check=True
        )
        return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}

    assert not {"polars", "numpy", "rich", "openai", "asyncio"} & imported("run", "--help")
    assert {"polars", "llvmlite", "altair"} & imported(
        "report", write_lines(tmp_path / "a.jsonl", [{"tokens": 1}])
    ) == {"polars"}


def test_a_missing_extra_names_its_command(cli, hostile, monkeypatch):
    monkeypatch.setitem(sys.modules, "genai_prices", None)
    code, _, error = cli("report", hostile, "--prices", "genai")
    assert code == 2 and 'pip install ".[prices]"' in error


@pytest.mark.parametrize("command", ["report", "responses"])
def test_an_input_is_never_overwritten(cli, hostile, tmp_path, command):
    before = hostile.read_bytes()
    (tmp_path / "link.csv").symlink_to(hostile)
    for source in (hostile, tmp_path):
        code, _, error = cli(command, source, "--format", "csv", "-o", tmp_path / "link.csv")
        assert code == 2 and "never overwritten" in error and hostile.read_bytes() == before


def test_a_page_can_be_written_again_inside_its_input_folder(cli, hostile, tmp_path):
    for name in ("out.html", "out.json", "out.csv") * 2:
        assert cli("report", tmp_path, "-o", tmp_path / name)[0] == 0


def test_a_full_disk_leaves_the_old_file(examples, tmp_path):
    def little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    (tmp_path / "out.csv").write_text("old")
    command = [*PROGRAM, "responses", examples / "simulated-calls.jsonl.gz"]
    done = subprocess.run(
        [*command, "-o", tmp_path / "out.csv"], capture_output=True, text=True, preexec_fn=little_room
    )
    assert done.returncode == 2 and "not written" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and "No space" in done.stderr and "Traceback" not in done.stderr


def test_a_closed_pipe_ends_quietly(examples):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [*PROGRAM, "responses", examples / "simulated-calls.jsonl.gz"], stdout=writing, stderr=subprocess.PIPE
    )
    assert (done.returncode, done.stderr) == (141, b"")


def test_ctrl_c_ends_quietly(tmp_path):
    process = subprocess.Popen(
        [*PROGRAM, "report", "-", "-o", tmp_path / "out.json"], stdin=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdin.write(b'{"tokens": 1}\n' * 200_000)  # more than a pipe holds, so the program is reading
    process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.returncode, list(tmp_path.iterdir())) == (b"", 130, [])
