"""What the user can say about how to read a log."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from thinkcost.errors import InputError, NoSuchColumn
from thinkcost.read.names import USUAL_NAMES
from thinkcost.wording import listing, nearest

NO_COLUMN = "none"  # as in --map correct=none


@dataclass(frozen=True)
class ReadOptions:
    mapping: Mapping[str, str] = field(default_factory=dict)  # from a field to a column or a dotted path
    by: str | None = None
    pass_mark: float | None = None
    extras: bool = False  # also keep the log's other short columns
    needs_text: bool = False  # so a table of measured responses will not do
    tasks: bool = False  # the rows are prompts to send, not responses

    def __post_init__(self) -> None:
        if not all(isinstance(path, str) for path in self.asked.values()):
            raise InputError("`by`, `workload` and each value of `map` name one column, as a string.")
        if self.pass_mark is not None and not (
            isinstance(self.pass_mark, int | float) and math.isfinite(self.pass_mark)
        ):
            raise InputError(f"--pass-mark takes the lowest score that is correct, not {self.pass_mark!r}.")
        for name, path in self.mapping.items():
            if name not in USUAL_NAMES and path in USUAL_NAMES:
                raise InputError(f"--map takes the field first: --map {path}={name}.")
            if name not in USUAL_NAMES:
                raise InputError(
                    f"--map: there is no field {name!r}.{nearest(name, list(USUAL_NAMES))} "
                    f"Write --map FIELD=COLUMN, where FIELD is one of: {', '.join(USUAL_NAMES)}."
                )

    @property
    def asked(self) -> dict[str, str]:
        """Every column that the user named, by the field that it fills."""
        named = {name: path for name, path in self.mapping.items() if path != NO_COLUMN}
        return named | {"group": self.by} if self.by else named

    def no_such_column(self, field: str, place: str, columns: list[str]) -> NoSuchColumn:
        option = {"group": "--by", "workload": "--workload"}.get(field, f"--map {field}")
        return NoSuchColumn(
            f"{place}: there is no column {self.asked[field]!r}, which {option} names."
            f"{nearest(self.asked[field], columns)} The columns are: {listing(columns, 40)}."
        )
