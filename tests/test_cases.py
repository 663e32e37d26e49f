"""Other people's files, and inputs that were once misread, against the values in their cases.json."""

import json
import re
import runpy
from pathlib import Path

import pytest

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def cases_in(folder):
    """Without the data there is still one case, so that the `data` fixture can skip or fail it."""
    file = DATA / folder / "cases.json"
    cases = json.loads(file.read_text(encoding="utf-8")) if file.exists() else []
    return [pytest.param(folder, case, id=case["name"]) for case in cases] or [pytest.param(folder, None, id=folder)]


@pytest.fixture(scope="module")
def checker(data):
    """The functions of the script that defines when a case holds."""
    return runpy.run_path(str(data.parent / "check-cases"))


@pytest.mark.parametrize(("folder", "case"), cases_in("wild") + cases_in("faults/reading") + cases_in("faults/advice"))
def test_a_case_holds(data, checker, cli, monkeypatch, folder, case):
    assert case, f"there are no cases in {data / folder}"
    monkeypatch.chdir(data / folder)
    code, out, error = cli(*case["command"], "--format", "json")
    if code == 2 and "may_ask" in case and re.search(case["may_ask"], error, re.IGNORECASE):
        return
    seen = json.loads(out) if out.strip() else {}
    seen |= {"exit": code, "text": json.dumps(seen, ensure_ascii=False) + error}
    differences = []
    for place, right in ({"exit": 0} | case["expect"]).items():
        got = checker["look_up"](seen, place.split("."))
        if not checker["matches"](got, right):
            differences.append(f"{place} is {str(got)[:200]}, not {right}")
    assert not differences, "\n".join([*differences, error])
