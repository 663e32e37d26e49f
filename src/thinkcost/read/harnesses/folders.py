"""What several harnesses' readers need to know about their files."""

import hashlib
from glob import escape
from pathlib import Path

from thinkcost.read.log import Log
from thinkcost.read.names import names_for, plain
from thinkcost.read.records import Record

_USERS_OWN = names_for("run", "model", "tokens") - {plain("num_generated_tokens")}


def is_users_table(record: Record) -> bool:
    """Whether a row has its own column for the model or the tokens, which a harness's reader would miss."""
    return any(plain(key) in _USERS_OWN for key in record)


def counterpart(path: Path, folder: str) -> Path:
    """For <root>/<any>/<model>/<file>, the path <root>/<folder>/<model>/<file>."""
    return path.parent.parent.parent / folder / path.parent.name / path.name


def run_name(log: Log, folder: Path, depth: int = 1) -> str:
    """The folder's name. If other experiments use it too, the experiment's name (`depth` levels up) goes first."""
    if len(folder.parents) <= depth:
        return folder.name
    experiment = folder.parents[depth - 1]
    namesakes = log.find(experiment.parent, f"*/{escape(folder.relative_to(experiment).as_posix())}")
    return f"{experiment.name}/{folder.name}" if len(set(map(Path.resolve, namesakes))) > 1 else folder.name


def text_id(text: str) -> str:
    return hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()[:12]
