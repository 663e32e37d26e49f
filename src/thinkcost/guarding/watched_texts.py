"""The texts of a reply, each with a LoopGuard of its own."""

from typing import TYPE_CHECKING, Literal

from thinkcost.guarding.reporting import warn_of_failure
from thinkcost.guarding.rule_loader import RULE

if TYPE_CHECKING:
    from thinkcost.measuring.traces import LoopGuard

type Part = Literal["reasoning", "reply"] | None  # None: a reply that may hold inline reasoning


def new_loop_guard(prompt: str | None, part: Part) -> LoopGuard | None:
    """None until the rule is loaded."""
    return RULE.loop_guard(prompt, part) if RULE.loop_guard else None


class Text:
    """A string that arrives in pieces. `str` joins them."""

    def __init__(self, part: Part) -> None:
        self.part = part
        self.pieces: list[str] = []
        self._fed = 0  # how many of the pieces
        self._guard: LoopGuard | None = None

    def __str__(self) -> str:
        return "".join(self.pieces)

    def loops(self, prompt: str | None) -> bool:
        """Feed all new pieces at once. Those that came before the rule was loaded are fed too."""
        self._guard = self._guard or new_loop_guard(prompt, self.part)
        if self._guard is None:
            return False
        new, self._fed = self.pieces[self._fed :], len(self.pieces)
        return self._guard.feed("".join(new))


class Watch:
    """The texts of one choice."""

    def __init__(self, prompt: str | None) -> None:
        self.looping = False
        self.texts: list[Text] = []
        self._prompt = prompt

    def new_text(self, part: Part) -> Text:
        if part is None and any(text.part == "reasoning" for text in self.texts):
            part = "reply"
        self.texts.append(Text(part))
        return self.texts[-1]

    def check(self) -> bool:
        try:
            self.looping = self.looping or any(text.loops(self._prompt) for text in self.texts)
        except Exception as error:
            warn_of_failure("apply the loop rule", error)
        return self.looping
