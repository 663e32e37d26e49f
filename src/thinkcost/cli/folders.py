"""`responses -o FOLDER`: the table as Parquet parts, with the work so far kept beside them."""

from pathlib import Path

from thinkcost.engine.loading import Reading, load_source
from thinkcost.errors import InputError
from thinkcost.output import write_whole
from thinkcost.render.flat_tables import table_bytes
from thinkcost.wording import count

_ROWS = 250_000


def write_parts(paths: list[Path], reading: Reading, folder: Path) -> list[str]:
    store = folder / ".thinkcost"
    if any(
        folder.resolve().is_relative_to(path.resolve()) or path.resolve().is_relative_to(folder.resolve())
        for path in paths
    ):
        raise InputError(f"{folder}: overlaps the input. Give -o a folder elsewhere.")
    if folder.is_dir() and not store.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder}: holds other files. Give -o a new or empty folder.")
    store.mkdir(parents=True, exist_ok=True)
    measured = load_source(paths, reading, extras=True, checkpoints=store)
    slices = list(measured.table.iter_slices(_ROWS))
    targets = [folder / f"part-{place:05}-of-{len(slices):05}.parquet" for place in range(len(slices))]
    for stale in set(folder.glob("part-?????-of-?????.parquet")) - set(targets):
        stale.unlink()
    for target, rows in zip(targets, slices, strict=True):
        data = table_bytes(rows, "parquet")
        if not target.exists() or target.read_bytes() != data:
            write_whole(target, data)
    return [*measured.notes, f"Wrote {count(measured.table.height, 'response')} to {folder}."]
