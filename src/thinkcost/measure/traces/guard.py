"""Stop a live generation that has begun to loop."""

from collections import Counter, deque


class LoopGuard:
    """The stale-word rule, in plain Python."""

    def __init__(self) -> None:
        self.looping = False
        self.loop_start: int | None = None
        self.loop_stop: int | None = None
        self._word = ""
        self._read = 0
        self._gram: deque[str] = deque(maxlen=12)
        self._seen: Counter[int] = Counter()
        self._window: deque[tuple[int, bool]] = deque([(0, False)] * 1000)
        self._stale = 0

    def feed(self, chunk: str) -> bool:
        for char in chunk:
            if self.looping:
                break
            self._read += 1
            if not char.isspace():
                self._word += char
            elif self._word:
                self._gram.append(self._word)
                self._word = ""
                key = hash(tuple(self._gram))
                self._seen[key] += 1
                self._window.append((self._read, self._seen[key] > 2))
                self._stale += self._window[-1][1] - self._window.popleft()[1]
                if self._stale >= 950:
                    self.looping, self.loop_start, self.loop_stop = True, self._window[0][0], self._read
        return self.looping
