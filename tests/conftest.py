import os
from pathlib import Path

import pytest
from hypothesis import settings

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
