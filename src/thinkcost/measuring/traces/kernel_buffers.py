"""The memory that Python and the kernel share. Python allocates all of it. kernel/__init__.py explains the words."""

from ctypes import Structure, c_int64, c_uint32

import numpy as np

MARGIN = 128  # Spare bytes on each side of a text. The kernel reads up to about 70 bytes past an edge.
SEPARATOR = b"\n\n\n\n"  # Between two texts, so that a word at the edge of one does not continue in the other.
BLOCK = 60
STRETCH = 32 * BLOCK

MAX_PASSAGES = 1 << 14  # The loop rule forgets all passages after it has seen this many different ones.
PHRASE_SLOTS = 1 << 15
MAX_ROUND_NUMBERS = 8  # The most numbers in one round of a counter loop.
LOOK_BACK = 1 << 17  # The loop rule reads no further back than this, and no loop starts further back.
MAX_ELEMENTS = 1 << 14  # Grounding uses about this many of a prompt's numbers and names, and as many bounds,
MAX_QUOTED = 32  # and this many of its quoted terms.
MIN_HIDDEN = 80  # A fold that would hide fewer characters is harder to read than the text.

_StretchList = c_int64 * (STRETCH + 32)  # One number for each place in a stretch, and some spare room.


class LoopState(Structure):
    """All that the loop rule knows about one stream. Places count from the start of the stream."""

    _fields_ = [
        ("begin", c_int64),
        ("read_to", c_int64),
        # The least proof for exact repeats, and for any other loop. The caller sets these.
        ("exact_room", c_int64),
        ("room", c_int64),
        # Stale text
        ("last_landmark", c_int64),
        ("last_new", c_int64),  # The end of the last passage that was never seen before.
        ("score", c_int64),
        ("repeats_start", c_int64),  # The start of the repeats that last lifted the score from zero.
        ("repeats_confirmed", c_int64),  # 1 if those repeats are confirmed as a loop.
        ("passage_count", c_int64),  # How many slots are in use.
        ("forgotten_to", c_int64),  # A slot that was last written at or before this place is free.
        ("stale_bytes", c_int64),
        # Worn text, and blanks
        ("worn_score", c_int64),
        ("worn_start", c_int64),
        ("worn_confirmed", c_int64),
        ("last_visible", c_int64),  # The end of the last passage that was not all whitespace.
        # The first loop
        ("loop_start", c_int64),
        ("loop_stop", c_int64),  # Where it was confirmed, or 0.
        ("period", c_int64),  # The bytes in one round.
        # All loops
        ("loop_end", c_int64),  # The last place that is known to be in a loop.
        ("next_number_within", c_int64),  # A counter loop is still going for this many bytes after loop_end.
        ("loop_chars", c_int64),
        # The latest numbers, as a ring: number n is at index n % MAX_ROUND_NUMBERS.
        ("number_count", c_int64),
        ("gap_hashes", c_int64 * MAX_ROUND_NUMBERS),  # A gap is the text between a number and the one before.
        ("values", c_int64 * (2 * MAX_ROUND_NUMBERS)),  # This ring is twice as long.
        ("value_ends", c_int64 * MAX_ROUND_NUMBERS),
        # Possible counter loops: index i, or bit i, is for rounds of i + 1 numbers.
        ("counters_alive", c_int64),
        ("counter_steps", c_int64 * MAX_ROUND_NUMBERS),  # The first step that was not zero.
        ("counters_mixed", c_int64),  # Those whose numbers move by different steps.
        ("counter_scores", c_int64 * MAX_ROUND_NUMBERS),
        ("counter_starts", c_int64 * MAX_ROUND_NUMBERS),
        # Lists for the current stretch
        ("passage_ends", _StretchList),
        ("passage_hashes", _StretchList),
        ("number_ends", _StretchList),
        ("slots", c_int64 * (2 * MAX_PASSAGES)),
        ("seen", c_int64 * 4096),  # A bit for each hash.
        ("phrases", c_uint32 * PHRASE_SLOTS),
    ]


# What the kernel reports about one trace; it is given the last two counts. measure_traces explains the loop columns.
LOOP_COLUMNS = ["loop_start", "loop_stop", "loop_end", "loop_chars", "characters"]
_COUNTS = ["grams", "repeated", "copied", "elements", "mentioned", "stop_byte", "period", "exact_room", "room"]
ROW = np.dtype([(name, np.int64) for name in _COUNTS + LOOP_COLUMNS])

# Room to work on one trace. It can hold anything at the start.
WORKSPACE = np.dtype(
    [
        ("gram_lists", np.int64, (3, STRETCH + 32)),
        ("element_slots", np.int64, 4 * MAX_ELEMENTS),
        ("element_places", np.int64, (MAX_ELEMENTS + BLOCK + MAX_QUOTED, 2)),
    ]
)

SPACE, WHOLE_WORD = 1, 2
_SPACES = "\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
SPACELESS_SCRIPTS = (
    (0x0E00, 0x109F),  # Thai, Lao, Tibetan, Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x3001, 0x30FF),  # CJK punctuation, hiragana, katakana
    (0x3400, 0x9FFF),  # Han
    (0xF900, 0xFAFF),  # Han, compatibility forms
    (0xFF61, 0xFF9F),  # Half-width katakana
    (0x20000, 0x3FFFF),  # Han, rare
)


def _character_kinds() -> np.ndarray:
    """For each code point above ASCII: SPACE if str.split splits at it, WHOLE_WORD if its script has no spaces."""
    kinds = np.zeros(0x110000, np.uint8)
    for first, last in SPACELESS_SCRIPTS:
        kinds[first : last + 1] = WHOLE_WORD
    kinds[[ord(space) for space in _SPACES]] = SPACE
    return kinds


CHARACTER_KINDS = _character_kinds()


def padded(*texts: bytes, separator: bytes = b"") -> bytearray:
    """Join the texts, with a margin before the first and after the last."""
    return bytearray(separator).join([bytes(MARGIN), *texts, bytes(MARGIN)])
