"""Notes go to standard error. Output files appear whole or not at all, and never in an input's place."""

import secrets
import sys
from collections.abc import Iterable
from pathlib import Path

from thinkcost.errors import InputError
from thinkcost.wording import visible


def tell(*notes: str) -> None:
    for note in notes:
        print(visible(note), file=sys.stderr)


def check_target(path: Path, inputs: Iterable[Path]) -> None:
    if path.is_dir() or not path.parent.is_dir():
        cause = "is a folder" if path.is_dir() else f"the folder {path.parent} does not exist"
        raise InputError(f"{path}: {cause}. Give -o another path.")
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise InputError(f"{path}: is also an input, which is never overwritten. Give -o another path.")


def write_whole(path: Path, data: bytes | Iterable[bytes], inputs: Iterable[Path] = ()) -> None:
    check_target(path, inputs)
    blocks = [data] if isinstance(data, bytes) else data
    special = path.exists() and not path.is_file()  # a device or a pipe cannot be replaced
    target = path if special else path.resolve()
    draft = target if special else target.with_name(f".thinkcost-{secrets.token_hex(4)}")
    try:
        with draft.open("wb") as stream:
            if target.is_file():
                draft.chmod(target.stat().st_mode)
            stream.writelines(blocks)
        if not special:
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{path}: not written: {error.strerror}. Make room, or give -o another path.") from None
    finally:
        if not special:
            draft.unlink(missing_ok=True)
