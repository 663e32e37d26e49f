"""The trace measures and the loop rule, written slowly and plainly."""

import re
from collections import Counter

from thinkcost.measure.traces.grams import SPACELESS

_SPACELESS = re.compile("[" + "".join(f"{chr(first)}-{chr(last)}" for first, last in SPACELESS) + "]")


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


def proof(least, before, period):
    return min(least + before // 4 + 2 * period, least + 500 * period, 5000)


def stale_loop(data):
    hashes = [(157 * data[at] + 59 * data[at - 1] + 113 * data[at - 2] + 7) % 256 for at in range(2, len(data))]
    ends = [at + 1 for at in range(64, len(data)) if hashes[at - 2] == min(hashes[at - 33 : at - 1])]
    seen, score, novel, origin = {}, 0, 64, 0
    for checked, end in zip([64, *ends], ends, strict=False):
        earlier = seen.setdefault(data[min(checked, end - 64) : end], [])
        if len(earlier) >= 2:
            origin = origin if score else novel - 64
            score += end - checked
            if score >= proof(256, origin, end - earlier[-1]):
                return [(end, origin)]
        else:
            score = max(score - 19 * (end - checked), 0)
            novel = novel if earlier else end
        earlier.append(end)
    return []


def counter_loops(data):
    numbers = [found for found in re.finditer(rb"\d\d+(?=\D)", data) if found.end() >= 64]
    ends = [number.end() for number in numbers]
    gaps = [data[end : number.start()] for end, number in zip([0, *ends], numbers, strict=False)]
    for lag in range(1, 9):
        first, steps = 0, set()
        for index, number in enumerate(numbers):
            step = int(number[0]) - int(numbers[index - lag][0]) if index >= lag else None
            steps |= {step} - {0}
            if step is None or gaps[index] != gaps[index - lag] or len(steps) > 1:
                first, steps = index, set()
            elif step:
                period, same = ends[index] - ends[index - lag], sum(map(len, gaps[first + 1 : index + 1]))
                if same >= proof(1024 if period >= 20 * abs(step) else 5000, ends[first], period):
                    yield ends[index] + 1, ends[first]
                    break


def loop(text):
    """Where the first loop starts and is confirmed, in characters."""
    data = text.encode()
    found = [*counter_loops(data), *stale_loop(data)]
    if not found:
        return None, None
    stop, start = min(found, key=lambda places: places[0])
    return tuple(sum(byte & 0xC0 != 0x80 for byte in data[:place]) for place in (start, stop))
