"""Recognising a harness's files, and finding the ones that belong together."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from glob import escape
from pathlib import Path

from thinkcost.errors import NotALog
from thinkcost.read.log import Log, Record
from thinkcost.read.names import names_for, plain
from thinkcost.read.response import Format, Response

_USERS_OWN = names_for("run", "model", "tokens") - {plain("num_generated_tokens")}


def has(*keys: str) -> Callable[[Record], bool]:
    wanted = set(keys)
    return lambda record: wanted <= record.keys()


def is_users_table(record: Record) -> bool:
    """A flat row that names its model or counts its tokens says more than a harness's reader would take."""
    return any(plain(key) in _USERS_OWN for key in record)


def place(log: Log) -> Path | None:
    """Where the log lies, with every folder above it known."""
    return log.path and log.path.absolute()


def side_file(
    name: str, matches: Callable[[Record], bool], logs: Callable[[Path], Iterable[Path]], wanted: str
) -> Format:
    """A file that is read together with its log, and holds no responses by itself."""

    def read(log: Log) -> Iterator[Response]:
        path = place(log)
        if not (path and any(each.exists() for each in logs(path))):
            raise NotALog(f"{log.name}: this is {name}, without responses. Point thinkcost at {wanted}.")
        return iter(())

    return Format(name, matches, read)


def twin(path: Path, folder: str) -> Path:
    """For <root>/<any>/<model>/<file>, the path <root>/<folder>/<model>/<file>."""
    return path.parent.parent.parent / folder / path.parent.name / path.name


def run_name(folder: Path, depth: int = 1) -> str:
    """A folder's name, with that of its experiment (`depth` levels up) if other experiments have one too."""
    if len(folder.parents) <= depth:
        return folder.name
    experiment = folder.parents[depth - 1]
    namesakes = experiment.parent.glob(f"*/{escape(folder.relative_to(experiment).as_posix())}")
    return f"{experiment.name}/{folder.name}" if len(set(map(Path.resolve, namesakes))) > 1 else folder.name


def text_id(text: str) -> str:
    return hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()[:12]
