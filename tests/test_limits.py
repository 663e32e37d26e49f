"""Extreme inputs, under a cap on memory and processor time."""

import gzip
import json
import random
import resource
import subprocess
import sys
import zipfile

import pytest

MB = 1 << 20


def capped(*arguments):
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (3000 * MB, 3000 * MB))
        resource.setrlimit(resource.RLIMIT_CPU, (90, 90))

    return subprocess.run(
        [sys.executable, "-m", "thinkcost", *arguments], capture_output=True, text=True, preexec_fn=limit
    )


@pytest.mark.parametrize(
    ("trace", "looping"),
    [
        (lambda: "wait " * 10 * MB, 1),
        (lambda: "x" * 50 * MB, 1),
        (lambda: random.Random(0).randbytes(25 * MB).hex(), 0),
    ],
    ids=["one word", "one letter", "no whitespace"],
)
def test_a_trace_of_50_mb(tmp_path, trace, looping):
    (tmp_path / "log").write_text(json.dumps({"prompt": "Go.", "answer": trace(), "gold": "4"}))
    done = capped("report", tmp_path / "log", "--format", "json")
    assert json.loads(done.stdout)["runs"][0]["traces"]["looping"] == looping
    (tmp_path / "log").unlink()


def long_line(path):
    path.write_bytes(b'{"tokens": 1}\n{"trace": "' + b"x" * 130 * MB + b'"}\n')


def long_cell(path):
    path.write_bytes(b"tokens,trace\n1," + b"x" * 131 * MB + b"\n")


def deep(path):
    path.write_bytes(b'{"tokens": 1}\n{"a": ' + b"[" * 100_000 + b"]" * 100_000 + b"}\n")


def gzip_bomb(path):
    path.write_bytes(gzip.compress(b'{"tokens": 1}\n') + gzip.compress(b" " * 32 * MB + b"\n") * 300)


def zip_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("header.json", b" " * 200 * MB)


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (long_line, "row 2: one line is over"),
        (long_cell, "128 MB"),
        (deep, "row 2: JSON nested"),
        (gzip_bomb, "expands"),
        (zip_bomb, "expands"),
    ],
)
def test_input_past_a_limit_is_refused(tmp_path, write, words):
    write(tmp_path / "log")
    done = capped("report", tmp_path / "log")
    assert done.returncode == 2 and words in done.stderr, done.stderr
    (tmp_path / "log").unlink()
