"""What the user can say about how to read a log."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from thinkcost.errors import InputError
from thinkcost.read.names import ALIASES
from thinkcost.wording import nearest


@dataclass(frozen=True)
class ReadOptions:
    mapping: Mapping[str, str] = field(default_factory=dict)  # field -> column or dotted path
    by: str | None = None
    extras: bool = False  # also keep the log's other short columns
    needs_text: bool = False  # so a table of measured responses will not do
    tasks: bool = False  # the rows are problems to send, not responses

    def __post_init__(self) -> None:
        if not all(isinstance(path, str) for path in self.asked.values()):
            raise InputError("`by`, `workload` and each value of `map` name one column, as a string.")
        for name, path in self.mapping.items():
            if name not in ALIASES and path in ALIASES:
                raise InputError(f"--map takes the field first: --map {path}={name}.")
            if name not in ALIASES:
                raise InputError(
                    f"--map: there is no field {name!r}.{nearest(name, list(ALIASES))} "
                    f"Write --map FIELD=COLUMN, where FIELD is one of: {', '.join(ALIASES)}."
                )

    @property
    def asked(self) -> dict[str, str]:
        """Every column that the user named, by the field that it fills."""
        return {**self.mapping, **({"group": self.by} if self.by else {})}
