"""Qwen2.5-Math's evaluation script and its forks: a row for each problem, a list entry for each sample."""

from collections.abc import Iterator

from thinkcost.read.harnesses.layout import has, is_users_table, side_file, text_id
from thinkcost.read.harnesses.scores import gold, score
from thinkcost.read.log import Log, Record
from thinkcost.read.response import Format, Response, dig


def _matches(record: Record) -> bool:
    own = {"idx", "question", "gt", "pred"} <= record.keys() and isinstance(record.get("code"), list)
    return own and not is_users_table(record)


def _read(log: Log) -> Iterator[Response]:
    for row in log.records():
        item = f"{row['idx']}-{text_id(row['question'])[:6]}"  # idx restarts in each data set, and none is named
        reasons = row.get("finish_reason")
        for number, text in enumerate(row["code"]):
            yield Response(
                row,
                item=item,
                prompt=row["question"],
                answer=text,
                gold=gold(row["gt"]),
                correct=score(dig(row, "score", number)),
                finish_reason=reasons[number] if isinstance(reasons, list) else reasons,
            )


FORMATS = (
    Format("Qwen2.5-Math output", _matches, _read, self_contained=True),
    side_file(
        "Qwen2.5-Math's summary",
        has("num_samples", "num_scores", "timeout_samples"),
        lambda path: path.parent.glob("*.jsonl*"),
        "the .jsonl file that --save_outputs writes",
    ),
)
