"""Output formats, and the extensions that pick them. The first is the default."""

from pathlib import Path

from thinkcost.errors import InputError

PICTURES = ("svg", "png", "pdf")
RESULT_FORMATS = {
    "table": [".txt"],
    "json": [".json"],
    "csv": [".csv"],
    "markdown": [".md", ".markdown"],
    "html": [".html", ".htm"],
    "latex": [".tex"],
} | {name: [f".{name}"] for name in PICTURES}
TABLE_FORMATS = {"jsonl": [".jsonl", ".ndjson"], "csv": [".csv"], "parquet": [".parquet"]}


def format_for(path: Path | None, asked: str | None, formats: dict[str, list[str]]) -> str:
    if asked and asked not in formats:
        raise InputError(f"there is no format {asked!r}. Choose from: {', '.join(formats)}.")
    if asked or path is None:
        return asked or next(iter(formats))
    for name, extensions in formats.items():
        if path.suffix.lower() in extensions:
            return name
    known = ", ".join(extensions[0] for extensions in formats.values())
    raise InputError(f"{path}: cannot tell the format from the extension. Use one of {known}, or give --format.")
