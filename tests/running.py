"""Fixtures for tests of `thinkcost run`."""

import json
from collections import Counter

import pytest
from scripted_server import ScriptedServer

from thinkcost.experiment import request_sender
from thinkcost.experiment.runner import run


def tasks(count):
    return [{"item": f"i{n}", "prompt": f"q{n}", "gold": "4", "workload": n + 1} for n in range(count)]


def rows(log):
    return [json.loads(line) for line in log.read_bytes().splitlines()]


class _Tries(Counter):
    """A prompt may be a list of parts."""

    def __getitem__(self, prompt):
        return super().__getitem__(str(prompt))

    def __setitem__(self, prompt, tries):
        super().__setitem__(str(prompt), tries)


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path.with_name(f"{tmp_path.name}-state")))
    return tmp_path / "base.jsonl"


@pytest.fixture
def server():
    with ScriptedServer() as server:
        server.tries = _Tries()
        yield server


@pytest.fixture
def send(server, log, monkeypatch):
    monkeypatch.setattr(request_sender, "FIRST_BACKOFF", 0.001)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)

    def send(source=1, script=None, **options):
        server.script = script or server.script
        source = tasks(source) if isinstance(source, int) else source
        return run(source, **{"model": "m", "base_url": server.url, "output": log} | options)

    return send
