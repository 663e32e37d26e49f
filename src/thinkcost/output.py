"""Writing results and notes. A file is written atomically, and never replaces an input."""

import secrets
import sys
from collections.abc import Iterable
from pathlib import Path

from thinkcost.errors import InputError
from thinkcost.wording import visible


def print_notes(*notes: str) -> None:
    """Print to standard error, with control characters escaped."""
    for note in notes:
        print(visible(note), file=sys.stderr)


def output_path(option: str | None) -> Path | None:
    """The path that -o names, or None for standard output."""
    return None if option is None or option == "-" else Path(option)


def write_output(path: Path | None, blocks: Iterable[bytes], what: str, notes: Iterable[str] = ()) -> None:
    """Write a command's result to the path or to standard output, and then print its notes."""
    if path:
        write_whole(path, blocks)
        print_notes(*notes, f"Wrote {what} to {path}.")
    else:
        sys.stdout.buffer.writelines(blocks)
        print_notes(*notes)


def check_target(path: Path, inputs: Iterable[Path]) -> None:
    if path.is_dir() or not path.parent.is_dir():
        cause = "is a folder" if path.is_dir() else f"the folder {path.parent} does not exist"
        raise InputError(f"{path}: {cause}. Give -o another path.")
    if path.exists() and any(each.exists() and path.samefile(each) for each in inputs):
        raise InputError(f"{path}: is also an input, which is never overwritten. Give -o another path.")


def write_whole(path: Path, data: bytes | Iterable[bytes], inputs: Iterable[Path] = ()) -> None:
    """Write a temporary file and rename it, so that a failure leaves the old file unchanged."""
    check_target(path, inputs)
    blocks = [data] if isinstance(data, bytes) else data
    is_device = path.exists() and not path.is_file()  # a device or a pipe cannot be replaced
    target = path if is_device else path.resolve()
    temporary = target if is_device else target.with_name(f".thinkcost-{secrets.token_hex(4)}")
    try:
        with temporary.open("wb") as stream:
            if target.is_file():
                temporary.chmod(target.stat().st_mode)
            stream.writelines(blocks)
        if not is_device:
            temporary.replace(target)
    except OSError as error:
        raise InputError(f"{path}: not written: {error.strerror}. Free some space, or give -o another path.") from None
    finally:
        if not is_device:
            temporary.unlink(missing_ok=True)
