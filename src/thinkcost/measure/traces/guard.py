"""Stop a live generation that has begun to loop."""

import numpy as np

from thinkcost.measure.traces.bits import MARGIN
from thinkcost.measure.traces.excerpt import repeating_text
from thinkcost.measure.traces.loops import LOOK_BACK, new_watch, scan

_PIECE = 1 << 13  # Characters read at a time, of at most four bytes each.
_KEPT = LOOK_BACK + MARGIN
_ROOM = _KEPT + 8 * _PIECE


class LoopGuard:
    """Watches one response as it streams, by the rule that reports use. Its memory is fixed, about 0.5 MB.

    Once `looping`, `loop_start` is where the loop began and `loop_stop` where it was confirmed, both in
    characters, and `loop_text` is what repeats. None of them depends on how the text was split into chunks.
    """

    def __init__(self) -> None:
        self.looping = False
        self.loop_start: int | None = None
        self.loop_stop: int | None = None
        self.loop_text: str | None = None
        self._watch = new_watch()
        self._text = np.zeros(_ROOM + MARGIN, np.uint8)
        self._used = MARGIN
        self._dropped = 0  # Bytes that have left the front of _text.
        self._characters = 0
        self._read("")  # Loads the kernel now, not in the middle of a stream.

    def feed(self, chunk: str) -> bool:
        """Take the next piece of the response. True once the text so far is looping, and from then on."""
        for start in range(0, len(chunk), _PIECE):
            if self.looping:
                break
            self._read(chunk[start : start + _PIECE])
        return self.looping

    def _read(self, piece: str) -> None:
        encoded = piece.encode(errors="surrogatepass")
        if self._used + len(encoded) > _ROOM:
            self._text[:_KEPT] = self._text[self._used - _KEPT : self._used]
            self._dropped += self._used - _KEPT
            self._used = _KEPT
        self._text.data[self._used : self._used + len(encoded) + 1] = encoded + b"\0"
        self._used += len(encoded)
        self._characters += len(piece)
        if scan(self._text, self._dropped, MARGIN, self._dropped + self._used, *self._watch):
            start, stop, period = self._watch[0][["start", "stop", "period"]].item()
            self.looping = True
            self.loop_start, self.loop_stop = self._characters_before(start), self._characters_before(stop)
            self.loop_text = repeating_text(self._text.data, stop - self._dropped, period)

    def _characters_before(self, place: int) -> int:
        after = self._text[place - self._dropped : self._used]
        return self._characters - int(np.count_nonzero(after & 0xC0 != 0x80))
