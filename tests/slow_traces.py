"""The trace measures and the loop rule, written slowly and plainly."""

import math
import re
from collections import Counter

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from thinkcost.measuring.traces.kernel_buffers import SPACELESS_SCRIPTS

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


def history(data, size=64):
    """For each byte: how often the `size` bytes that end with it occurred before, and how far back they last did."""
    seen, times, periods = {}, [0] * len(data), [0] * len(data)
    for at in range(size - 1, len(data)):
        passage = data[at + 1 - size : at + 1]
        times[at], last = seen.get(passage, (0, at))
        periods[at], seen[passage] = at - last, (times[at] + 1, at)
    return times, periods


def stale_loop(times, periods):
    score, start, last_new = 0, 0, 62
    for at, count in enumerate(times):
        if count >= 2:
            start = start if score else last_new - 62  # Where the first repeated passage begins.
            score += 1
            if score >= proof(256, start, periods[at]):
                return at + 1, start
        else:
            score = max(score - 19, 0)
            last_new = last_new if count else max(at, last_new)
    return None


def counter_loop(data):
    numbers = [found for found in re.finditer(rb"\d\d+(?=\D)", data) if found.end() >= 64]
    ends = [number.end() for number in numbers]
    gaps = [data[end : number.start()] for end, number in zip([0, *ends], numbers, strict=False)]
    values, loops = [int(number[0][-18:]) for number in numbers], []
    for per_round in range(1, 9):
        first, steps, score = 0, [], 0
        for index in range(len(numbers)):
            earlier = index - per_round
            step = values[index] - values[earlier] if earlier >= 0 else None
            steps += [step] if step else []
            score += len(gaps[index])
            is_steady = earlier >= per_round and step == values[earlier] - values[earlier - per_round]
            if step is None or gaps[index] != gaps[earlier] or step and step != steps[0] and not is_steady:
                first, steps, score = index, [], 0
            elif step:
                period = ends[index] - ends[earlier]
                needed = proof(1024 if period >= 20 * abs(step) else 5000, ends[first], period)
                if score >= (needed if len(set(steps)) == 1 else 8000):
                    loops.append((ends[index] + 1, ends[first]))
                    break
    return min(loops, key=lambda loop: loop[0], default=None)


def loop(data):
    """The first loop by the documented rule, or None."""
    loops = counter_loop(data), stale_loop(*history(data))
    return min(filter(None, loops), key=lambda loop: loop[0], default=None)


SLACK = 128  # The kernel's look-ups are at most this far apart, except for fewer than one in 3,000.


def ahead(pick, values):
    """For each byte, `pick` (min or max) of its value and those of the next bytes, SLACK in all."""
    return pick(sliding_window_view(np.pad(values, (0, SLACK - 1), "edge"), SLACK), axis=1).tolist()


def stop_range(data):
    """The earliest and the latest stop that the kernel's sparse look-ups allow. Infinity means no loop.

    The kernel judges a byte by the next look-up, which is at one of the next SLACK bytes, and reads from 64 to SLACK
    bytes. So it cannot stop earlier than the rule does when each byte gets the most stale of those results, with the
    shortest round; nor later than with the least stale result and the longest round, plus the wait for that look-up.
    Its start can also be SLACK bytes early, which lowers the proof by a quarter of that. Counters are exact.
    """
    (times, periods), (long_times, long_periods) = history(data), history(data, SLACK)
    periods = [period or len(data) for period in periods]
    eager = stale_loop(ahead(np.max, times), ahead(np.min, periods))
    reluctant = stale_loop(ahead(np.min, long_times), ahead(np.max, long_periods))
    earliest, latest, counter = (loop[0] if loop else math.inf for loop in (eager, reluctant, counter_loop(data)))
    latest = latest + SLACK if latest + SLACK <= len(data) else math.inf
    return min(earliest - SLACK // 4, counter), min(latest, counter)
