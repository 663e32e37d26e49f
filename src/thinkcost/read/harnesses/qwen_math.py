"""Qwen2.5-Math's evaluation script and its forks: a row for each problem, a list entry for each sample."""

from collections.abc import Iterator

from thinkcost.read.harnesses.folders import is_users_table
from thinkcost.read.harnesses.scores import gold, score
from thinkcost.read.log import Log
from thinkcost.read.protocol import Reader, SideFile, has
from thinkcost.read.records import Call, Record, Response, dig


def _matches(record: Record) -> bool:
    own = {"idx", "question", "gt", "pred"} <= record.keys() and isinstance(record.get("code"), list)
    return own and not is_users_table(record)


def _read(log: Log) -> Iterator[Response]:
    for row in log.records():
        reasons = row.get("finish_reason")
        for number, text in enumerate(row["code"]):
            reason = reasons[number] if isinstance(reasons, list) else reasons
            call = Call(prompt=row["question"], answer=text, finish_reason=reason)
            yield Response([call], row, item=row["idx"], gold=gold(row["gt"]), score=score(dig(row, "score", number)))


_SUMMARY = SideFile(
    "Qwen2.5-Math's summary",
    has("num_samples", "num_scores", "timeout_samples"),
    "the .jsonl file that --save_outputs writes",
)
READER = Reader("Qwen2.5-Math output", _matches, _read, (_SUMMARY,), cap_name="--max_tokens_per_call")
