"""The trace measures and the loop rule, written slowly and plainly."""

import math
import re
from collections import Counter

from thinkcost.measure.traces.kernel_buffers import SPACELESS_SCRIPTS

_SPACELESS = re.compile("[" + "".join(f"{chr(first)}-{chr(last)}" for first, last in SPACELESS_SCRIPTS) + "]")


def four_grams(text, spaceless):
    words = (_SPACELESS.sub(r" \g<0> ", text) if spaceless else text).split()
    return Counter(tuple(words[start : start + 4]) for start in range(len(words) - 3))


def repetition_and_copying(trace, prompt):
    spaceless = 20 * len(_SPACELESS.findall(trace)) >= len(trace)
    grams = four_grams(trace, spaceless)
    if not grams:
        return None, None
    copied = grams.keys() & four_grams(prompt, spaceless).keys()
    return sum(count > 1 for count in grams.values()) / len(grams), len(copied) / len(grams) if prompt else None


def numbers_and_names(text, of_prompt):
    """The elements of a text in Latin or Cyrillic letters with no quotes or inequalities."""
    names = {
        word[0]
        for word in re.finditer(r"[^\W\d_]+", text)
        if word[0][0].isupper() and len(word[0]) > 1
        if not of_prompt or re.search(r"[^\s.!?:*#)-] ?\Z", text[: word.start()])
    }
    return names | set(re.findall(r"\d+(?:\.\d+)*", text))


# The loop rule, from the words of docs/loops.md. Places are in bytes, and a loop is (stop, start).


def proof(base, before, period):
    return min(base + before // 4 + 2 * period, base + 500 * period, 5000)


def history(data):
    """For each byte: how often the 64 bytes that end with it occurred before, and how far back they last did."""
    seen, times, periods = {}, [0] * len(data), [0] * len(data)
    for at in range(63, len(data)):
        passage = data[at - 63 : at + 1]
        times[at], last = seen.get(passage, (0, at))
        periods[at], seen[passage] = at - last, (times[at] + 1, at)
    return times, periods


def stale_loop(times, periods, stale):
    score = start = last_new = 0
    for at, is_stale in enumerate(stale):
        if is_stale:
            start = start if score else last_new + 1 - 63
            score += 1
            if score >= proof(256, start, periods[at]):
                return at + 1, start
        else:
            score = max(score - 19, 0)
            last_new = last_new if times[at] else at
    return None


def counter_loop(data):
    numbers = [found for found in re.finditer(rb"\d\d+(?=\D)", data) if found.end() >= 64]
    ends = [number.end() for number in numbers]
    gaps = [data[end : number.start()] for end, number in zip([0, *ends], numbers, strict=False)]
    values, loops = [int(number[0][-18:]) for number in numbers], []
    for per_round in range(1, 9):
        first, steps, score = 0, set(), 0
        for index in range(len(numbers)):
            earlier = index - per_round
            step = values[index] - values[earlier] if earlier >= 0 else None
            steps |= {step} - {0}
            score += len(gaps[index])
            if step is None or gaps[index] != gaps[earlier] or len(steps) > 1:
                first, steps, score = index, set(), 0
            elif step:
                period = ends[index] - ends[earlier]
                if score >= proof(1024 if period >= 20 * abs(step) else 5000, ends[first], period):
                    loops.append((ends[index] + 1, ends[first]))
                    break
    return min(loops, key=lambda loop: loop[0], default=None)


def loop(data):
    """The first loop by the documented rule, or None."""
    times, periods = history(data)
    loops = counter_loop(data), stale_loop(times, periods, [count >= 2 for count in times])
    return min(filter(None, loops), key=lambda loop: loop[0], default=None)


SLACK = 128  # docs/loops.md: look-ups are at most this far apart, but for about one in 3,000.


def stop_range(data):
    """The earliest and the latest stop that docs/loops.md allows the kernel. Infinity means no loop.

    The kernel gives each byte the staleness of the next look-up, which is one of the next SLACK bytes. So its score
    is at most the score when a byte counts as stale if *any* of those is, and at least the score when *all* must be.
    It learns this only at that look-up, up to SLACK bytes later. Its start can be SLACK bytes off, which moves the
    proof by a quarter of that. Counter loops have no tolerance.
    """
    times, periods = history(data)
    stale, any_stale, all_stale = [count >= 2 for count in times], [], []
    next_stale = next_fresh = math.inf
    next_periods = periods.copy()
    for at in reversed(range(len(data))):
        next_stale, next_fresh = (at, next_fresh) if stale[at] else (next_stale, at)
        any_stale.append(next_stale < at + SLACK)
        all_stale.append(next_fresh >= at + SLACK)
        next_periods[at] = periods[next_stale] if any_stale[-1] else 0
    earliest, latest, counter = (
        loop[0] if loop else math.inf
        for loop in (stale_loop(times, next_periods, any_stale[::-1]), stale_loop(times, periods, all_stale[::-1]), counter_loop(data))
    )
    latest += SLACK + SLACK // 4
    return min(earliest - SLACK // 4, counter), min(latest if latest <= len(data) else math.inf, counter)
