"""The child of `symbolic`. It answers each line [given, gold, seconds] with a grade, until input ends."""

import faulthandler
import json
import sys

_START_SECONDS = 120


def _serve() -> None:
    replies, sys.stdout = sys.stdout, sys.stderr
    # This watchdog is a C thread: it ends the process even in one endless multiplication, or with no parent.
    faulthandler.dump_traceback_later(_START_SECONDS, exit=True)
    from math_verify import LatexExtractionConfig, parse, verify

    def read(formula: str) -> list[object]:
        boxed = "\\boxed{" + formula.replace("%", r"\%").replace(r"\cr", ",") + "}"
        return parse(boxed, [LatexExtractionConfig()], "no_fallback", "first_match", parsing_timeout=None)

    verify(read("x+1"), read("1+x"), timeout_seconds=None)  # loads the parser before any deadline runs
    faulthandler.cancel_dump_traceback_later()
    for line in sys.stdin:
        given, gold, seconds = json.loads(line)
        faulthandler.dump_traceback_later(seconds, exit=True)
        wanted = read(gold)
        same = wanted and verify(wanted, read(given), allow_set_relation_comp=True, timeout_seconds=None)
        faulthandler.cancel_dump_traceback_later()
        print("correct" if same else "wrong" if wanted else "undecided", file=replies, flush=True)


if __name__ == "__main__":
    _serve()
