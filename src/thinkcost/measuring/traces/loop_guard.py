"""Tells when a response that is still streaming has begun to loop."""

import re

import numpy as np

from thinkcost.measuring.marker_patterns import CLOSE, STARTS_OPEN
from thinkcost.measuring.traces.kernel_buffers import LOOK_BACK, MARGIN, LoopState
from thinkcost.measuring.traces.kernel_loader import call_kernel
from thinkcost.measuring.traces.loop_text import repeating_text
from thinkcost.measuring.traces.room import Part, may_be_asked_for, room_for

_MAX_READ = 1 << 13  # Characters read at a time. Each takes at most four bytes.
_KEPT = LOOK_BACK + MARGIN  # When the buffer is full, only this many of the latest bytes stay.
_CAPACITY = _KEPT + 8 * _MAX_READ
_OPENING = 48  # Characters within which inline reasoning begins, and that a closing marker may take.
_OPENS, _CLOSES = re.compile(STARTS_OPEN), re.compile(CLOSE)


class LoopGuard:
    """Watches one text as it streams, with the same loop rule as the reports. It always takes about 0.6 MB.

    Give the `prompt`, so that repetition which it asks for gets room. `part` is "reasoning" or "reply" if you know
    which the text is; otherwise markers such as <think> tell.

    Once `looping` is true, `loop_start` is where the loop began and `loop_stop` is where it was confirmed, both in
    characters, and `loop_text` is what repeats. None of them depends on how the text was split into chunks.
    """

    def __init__(self, prompt: str | None = None, part: Part | None = None) -> None:
        if part not in ("reasoning", "reply", None) or not isinstance(prompt, str | None):
            raise ValueError('LoopGuard takes the prompt as a string, and "reasoning" or "reply" as the part.')
        self.looping = False
        self.loop_start: int | None = None
        self.loop_stop: int | None = None
        self.loop_text: str | None = None
        self._prompt = prompt
        self._opening: str | None = None if part else ""  # the first characters, until they tell the part
        self._recent: str | None = None  # the last ones, while inline reasoning is open
        self._characters = 0
        self._buffer = bytearray(_CAPACITY + MARGIN)
        self._begin(part)

    def _begin(self, part: Part | None) -> None:
        self._part, self._state = part, LoopState(room=room_for(self._prompt, part))
        self._used = MARGIN
        self._dropped = 0  # Bytes that have left the front of the buffer.
        self._read("")  # Loads the kernel now, not in the middle of a stream.

    def feed(self, chunk: str) -> bool:
        """Read the next chunk of the response. True once the text so far is looping, and from then on."""
        if self._opening is not None:
            self._opening += chunk[: _OPENING - len(self._opening)]
            if _OPENS.match(self._opening):
                self._part, self._state.room = "reasoning", room_for(self._prompt, "reasoning")
                self._recent, self._opening = self._opening[: self._characters], None
            elif len(self._opening) == _OPENING:
                self._opening = None
        if self._recent is not None:
            text = self._recent + chunk
            if closed := _CLOSES.search(text):
                reasoning, chunk = text[len(self._recent) : closed.end()], text[closed.end() :]
                self._recent = None
                if not self.feed(reasoning):
                    self._begin("reply")
            else:
                self._recent = text[-_OPENING:]
        for start in range(0, len(chunk), _MAX_READ):
            if self.looping:
                break
            self._read(chunk[start : start + _MAX_READ])
        return self.looping

    def _read(self, text: str) -> None:
        encoded = text.encode(errors="surrogatepass")
        if self._used + len(encoded) > _CAPACITY:
            self._buffer[:_KEPT] = self._buffer[self._used - _KEPT : self._used]
            self._dropped += self._used - _KEPT
            self._used = _KEPT
        # The zero keeps an old byte from looking like the rest of the last character.
        self._buffer[self._used : self._used + len(encoded) + 1] = encoded + b"\0"
        self._used += len(encoded)
        self._characters += len(text)
        self._scan()

    def _scan(self) -> None:
        state = self._state
        if not call_kernel("scan_for_loops", self._buffer, self._dropped, MARGIN, self._dropped + self._used, state):
            return
        repeated = repeating_text(self._buffer, state.loop_stop - self._dropped, state.period)
        if state.exact_room < state.room and may_be_asked_for(repeated, self._prompt, self._part):
            self._state, self._dropped = LoopState(exact_room=state.room, room=state.room), 0
            self._scan()  # what the buffer holds, again
            return
        self.looping, self.loop_text = True, repeated
        self.loop_start, self.loop_stop = map(self._characters_before, (state.loop_start, state.loop_stop))

    def _characters_before(self, place: int) -> int:
        after = np.frombuffer(self._buffer, np.uint8)[place - self._dropped : self._used]
        return self._characters - int(np.count_nonzero(after & 0xC0 != 0x80))
