"""The kernel's search for sentences, against patterns."""

import random
import re
import subprocess
import sys

import pytest

from thinkcost.measuring.traces import sentence_around, sentences_with

UNITS = [*re.split("#", "So #so#also #THUS,#Ann #Bob#An#. #.#? #!#\n#\t#。#।#é# "), "x" * 90]
CUES = ("so", "thus")
WIDE = "。|？|！|।".encode()


def traces():
    rng = random.Random(0)
    for size in range(600):
        yield "".join(rng.choices(UNITS, [rng.random() ** 4 for _ in UNITS], k=size % 150)).encode(), rng


def slow_sentence(trace, place):
    earliest, after = max(place - 400, 0), trace[place : place + 400]
    starts = [found.end() for found in re.finditer(rb"\n|[.?!] |" + WIDE, trace[earliest:place])]
    end = re.search(rb"(?=\n)|[.?!](?!\S)|\Z|" + WIDE, after).end()
    return earliest + max(starts, default=0), place + end


def slow_sentences(trace, start, end):
    for found in re.compile(b"Ann").finditer(trace, start, end):
        place = found.start()
        if place >= start and 0 <= trace.find(b"Bob", place, end) <= place + 100:
            first, start = slow_sentence(trace, place)
            sentence = trace[first:start]
            if not sentence.isascii() or {b"so", b"thus"} & set(re.findall(b"[a-z]+", sentence.lower())):
                yield first, start


def test_the_sentence_around_a_place():
    for trace, rng in traces():
        for place in 0, len(trace), *(rng.randint(0, len(trace)) for _ in range(8)):
            assert sentence_around(trace, place) == slow_sentence(trace, place)


def test_sentences_with_words_and_a_cue():
    total = 0
    for trace, rng in traces():
        start, end = rng.randint(0, len(trace) // 3), rng.randint(len(trace) // 2, len(trace) + 1)
        found = list(sentences_with(trace, start, end, ("Ann", "Bob"), CUES))
        assert found == list(slow_sentences(trace, start, end))
        total += len(found)
    assert total > 100


FENCED = """
import ctypes, mmap
from thinkcost.measuring.traces import sentence_around, sentences_with
PAGE = mmap.PAGESIZE
memory = mmap.mmap(-1, 3 * PAGE)
address = ctypes.addressof(ctypes.c_char.from_buffer(memory))
for page in address, address + 2 * PAGE:
    assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(page), ctypes.c_size_t(PAGE), 0) == 0
for unit in b"a", b"Ann so", b".", "。".encode(), b"Ann Bob ":
    for size in range(1, 200):
        for at in PAGE, 2 * PAGE - size:
            trace = (ctypes.c_char * size).from_buffer(memory, at)
            trace[:] = (unit * size)[:size]
            [sentence_around(trace, place) for place in (0, 1, size - 1, size, size + 4)]
            list(sentences_with(trace, 0, size + 1, ("Ann", "Bob"), ("so",)))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")
def test_no_read_leaves_the_trace():
    assert subprocess.run([sys.executable, "-c", FENCED]).returncode == 0
