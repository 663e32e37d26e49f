import os
from pathlib import Path

import pytest
from hypothesis import settings

import thinkcost
from thinkcost.cli.main import main

settings.register_profile("quick", deadline=None, derandomize=True, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def needs():
    """Skip where something is absent, but fail in CI, which must provide it."""

    def check(present, reason):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return check


@pytest.fixture(scope="session")
def data(needs):
    """The folder of real public logs."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    needs(folder.is_dir(), "the real logs are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def examples():
    return Path(__file__).resolve().parents[1] / "examples"


@pytest.fixture(scope="session")
def lineage(data):
    """The six lineage runs, measured once."""
    return thinkcost.load(data / "studies/lineage")


@pytest.fixture
def cli(capfd):
    """Run the command line in this process; gives the exit code, standard output and standard error."""

    def call(*args):
        try:
            code = main([str(arg) for arg in args])
        except SystemExit as usage:
            code = usage.code
        return code, *capfd.readouterr()

    return call
