"""The figures of docs/speed.md, all from one run: python -m benchmarks.speed [headline|agents|limits|growth|layouts]"""

import contextlib
import os
import re
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from pathlib import Path

DATA = Path("../shared/data")
THINKCOST = [sys.executable, "-m", "thinkcost"]


def timed(command, repeats=1):
    """The best seconds, and the peak memory in MB: the sum of the command's own peak and those of its workers."""
    best = []
    for _ in range(repeats):
        start, workers = time.perf_counter(), {}
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
        threading.Thread(target=watch_workers, args=(process.pid, workers), daemon=True).start()
        said = process.stderr.read()
        _, status, usage = os.wait4(process.pid, 0)
        assert os.waitstatus_to_exitcode(status) in (0, 1) and b"Traceback" not in said, said
        best.append((time.perf_counter() - start, (usage.ru_maxrss + sum(workers.values())) / 1024))
    return min(best)


def watch_workers(pid, peaks):
    with contextlib.suppress(OSError):
        while True:
            time.sleep(0.05)
            for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
                peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{child}/status").read_text())
                if peak:
                    peaks[child] = int(peak[1])


def make(code, *paths):
    """In another process, since a child starts from its parent's peak memory."""
    setup = f"from benchmarks.inputs import *; from pathlib import Path; data = Path({str(DATA)!r})"
    subprocess.run(
        [sys.executable, "-c", f"{setup}; import sys; paths = [*map(Path, sys.argv[1:])]; {code}", *paths], check=True
    )
    os.sync()  # or the disk's work would be timed too


def row(*cells):
    print("|", " | ".join(f"{cell:,.1f}" if isinstance(cell, float) else str(cell) for cell in cells), "|", flush=True)


def headline(folder):
    log = folder / "traces.jsonl"
    make("write_traces(data, paths[0], 20_800)", log)
    size = log.stat().st_size / 1e6
    commands = {"thinkcost report": [*THINKCOST, "report", log, "--workload", "size"]}
    commands |= {
        name: [sys.executable, "-m", "benchmarks.baselines", name, log] for name in ("plain", "polars", "parse")
    }
    rounds = [{name: timed(command) for name, command in commands.items()} for _ in range(5)]  # in turn, as load varies
    best = {name: min(times[name] for times in rounds) for name in commands}
    print(f"{size:,.0f} MB of JSON Lines")
    row("", "seconds", "MB/s", "peak MB", "times thinkcost's")
    for name, (seconds, peak) in best.items():
        row(name, f"{seconds:.2f}", round(size / seconds), round(peak), f"{seconds / best['thinkcost report'][0]:.2f}")


def agents(folder):
    row("transcripts", "seconds", "peak MB")
    for megabytes in 300, 1200:
        make(f"write_transcripts(data, paths[0], {megabytes})", projects := folder / str(megabytes))
        commands = {
            "thinkcost report": [*THINKCOST, "report", projects],
            "recount": [sys.executable, "-m", "benchmarks.baselines", "recount", projects],
        }
        rounds = [{name: timed(command) for name, command in commands.items()} for _ in range(5)]
        for name in commands:
            seconds, peak = min(times[name] for times in rounds)
            row(f"{megabytes:,} MB, {name}", f"{seconds:.2f}", round(peak))


def limits(folder):
    def case(title, *arguments, repeats=1):
        seconds, peak = timed([*THINKCOST, *arguments], repeats)
        row(title, f"{seconds:.2f}", round(peak))

    case("--help", "--help", repeats=3)
    case("2,560 rows of counts", "report", DATA / "studies/lineage-counts.csv", repeats=3)
    case("960 long traces", "report", DATA / "studies/lineage", repeats=3)
    short, many = folder / "short.jsonl", folder / "runs.jsonl"
    make("counts(10, 100_000).write_ndjson(paths[0]); counts(30, 10_000).write_ndjson(paths[1])", short, many)
    case("a million short rows", "report", short, "--workload", "size")
    case("30 runs of 10,000 items, compared", "compare", many, "--baseline", "run-0")
    case("samples, on 15,360 rows", "samples", DATA / "studies/many-samples.parquet", repeats=3)
    make("write_rollouts(paths[0], 1000, 1000)", rollouts := folder / "rollouts.jsonl")
    case("trend, on 1,000 steps of 1,000 rollouts", "trend", rollouts)
    for per_file in (None, 100, 1):
        study = folder / "study"
        make(f"write_traces(data, paths[0], 142_800, {per_file})", study)
        case(f"142,800 long traces, {per_file or 'all'} to a file", "report", study)
        if per_file is None:
            print(f"({study.stat().st_size / 1e9:.1f} GB)")
            case("the same, as a page", "report", study, "-o", folder / "page.html")
            print(f"({(folder / 'page.html').stat().st_size / 1e6:.1f} MB)")
            case("the same, on a local Ray", "report", study, "--engine", "ray")
        subprocess.run(["rm", "-r", study], check=True)


def growth(folder):
    """Every command, container and output at a usual size and at ten times that."""
    results = {}
    for scale in (1, 10):
        here = folder / str(scale)
        here.mkdir()
        make(f"write_all(data, paths[0], {scale})", here)
        traces, short = here / "traces.jsonl", here / "short.jsonl"
        cases = {f"report {path.name}": [*THINKCOST, "report", path] for path in sorted(here.iterdir())}
        for command, options in (
            ("report", []),
            ("budget", []),
            ("compare", ["--baseline", "qwen3-32b"]),
            ("responses", []),
        ):
            for form in ("jsonl", "csv", "parquet") if command == "responses" else ("txt", "json", "csv", "md", "html"):
                cases[f"{command} traces -o .{form}"] = [
                    *THINKCOST,
                    command,
                    traces,
                    *options,
                    "-o",
                    folder / f"out.{form}",
                ]
        cases["show traces"] = [*THINKCOST, "show", traces]
        cases["budget short"] = [*THINKCOST, "budget", short, "--workload", "size"]
        cases["report short, peers"] = [*THINKCOST, "report", short, "--workload", "peers"]
        cases["report short -o .html"] = [*THINKCOST, "report", short, "-o", folder / "out.html"]
        cases["puzzles"] = [*THINKCOST, "puzzles", "--count", 500 * scale]
        for name in ("short", "traces"):
            frame = f"polars.read_parquet({str(here / f'{name}.parquet')!r})"
            for kind, source in (
                ("polars", frame),
                ("pandas", f"{frame}.to_pandas()"),
                ("dicts", f"{frame}.to_dicts()"),
            ):
                cases[f"analyze({name} as {kind})"] = [
                    sys.executable,
                    "-c",
                    f"import polars, thinkcost; thinkcost.analyze({source})",
                ]
        for title, command in cases.items():
            results.setdefault(title, []).extend(timed(command))
    for title, (seconds, peak, more_seconds, higher_peak) in results.items():
        row(title, seconds, more_seconds, round(peak), round(higher_peak))


def layouts(folder):
    """Seconds to sample a file and decide its layout, at ten times the usual size."""
    from thinkcost.read.log import Remarks
    from thinkcost.read.options import ReadOptions
    from thinkcost.read.paths import files_in
    from thinkcost.read.sources import decide_layout, open_log

    make("write_all(data, paths[0], 10)", folder)
    for file in files_in([folder]):
        log, start = open_log(file, Remarks()), time.perf_counter()
        decide_layout(log, ReadOptions())
        row(file.path.name, f"{file.size / 1e6:,.0f} MB", f"{time.perf_counter() - start:.2f}")


if __name__ == "__main__":
    for folder in ("src", sysconfig.get_path("purelib")):  # as pip does when it installs
        subprocess.run([sys.executable, "-m", "compileall", "-qq", folder], stderr=subprocess.DEVNULL)
    for name in sys.argv[1:] or ("headline", "agents", "limits", "growth", "layouts"):
        with tempfile.TemporaryDirectory() as scratch:
            {"headline": headline, "agents": agents, "limits": limits, "growth": growth, "layouts": layouts}[name](
                Path(scratch)
            )
