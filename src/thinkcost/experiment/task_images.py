"""A task's image as a URL that a server takes. Nothing is downloaded: the server fetches a web address itself."""

import base64
import contextlib
from pathlib import Path
from typing import Any

from thinkcost.read.records import Record, first_of

_SIGNATURES = {"png": (0, b"\x89PNG"), "jpeg": (0, b"\xff\xd8\xff"), "gif": (0, b"GIF8"), "webp": (8, b"WEBP")}


def image_part(image: Any, folder: Path, detail: str | None = None) -> Record:
    """`image` is a URL, a path or base64, or an object that holds one, as those of Hugging Face and Anthropic do."""
    if isinstance(image, dict):
        image, detail = first_of(image, ("url", "bytes", "data", "path", "src")), image.get("detail", detail)
    if not isinstance(image, str):
        raise ValueError("has an image that is no URL, path or bytes")
    url = image if image.startswith(("http://", "https://", "data:")) else _data_url(image, folder)
    return {"type": "image_url", "image_url": {"url": url} | ({"detail": detail} if detail else {})}


def _data_url(image: str, folder: Path) -> str:
    for load in (lambda: base64.b64decode(image), lambda: _file_bytes(folder / image.removeprefix("file://"))):
        with contextlib.suppress(ValueError, OSError):
            data = load()
            # The bytes decide, so that a task cannot send just any file of this machine.
            for kind, (start, signature) in _SIGNATURES.items():
                if data.startswith(signature, start):
                    return f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    raise ValueError(f"has {image[:60]!r}, which is no PNG, JPEG, GIF or WebP image, nor such a file in {folder}")


def _file_bytes(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""
