"""Reading UTF-8 many bytes at a time. LLVM turns these into the vector instructions of any processor.

A mask is an integer with one bit for each byte of a block. Reads are unchecked and run past both ends of a
text, so its array needs MARGIN spare bytes on each side.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from thinkcost.measure.traces.compiling import inner

MARGIN = 128
BLOCK = 60  # Four bits short of an integer: room for a character that straddles two blocks.
# A stretch fits the fastest cache. Its places are listed, hashed and looked up in turn, as plain loops run fastest.
STRETCH = 32 * BLOCK
_I8, _I32, _I64, _I128 = map(ir.IntType, (8, 32, 64, 128))
_BYTES = ir.VectorType(_I8, 64)
_FALSE = ir.IntType(1)(0)
_GOLDEN = 0x9E3779B97F4A7C15
_FOLDED = 32  # Bytes hashed at once.
_LEADING = np.array([255] * _FOLDED + [0] * _FOLDED, np.uint8)
# Each half has a byte that UTF-8 lacks, so that no text cancels it.
_KEYS = [0xFF2D358DFFCCAA6C, 0xFF8BB84BFF93962E, 0xFF4B33A6FF2ED433, 0xFF4D5A2DFFA51DE1]


def _instruction(emit: Callable) -> Any:
    """Make a function for kernels from one that writes LLVM code. Arrays arrive as pointers."""

    @functools.wraps(emit)
    def define(_: Any, *arguments: Any) -> Any:
        kinds = [kind if isinstance(kind, types.Array) else types.int64 for kind in arguments]

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            plain = [
                value if kind is types.int64 else context.make_array(kind)(context, builder, value).data
                for kind, value in zip(kinds, values, strict=True)
            ]
            return emit(builder, *plain)

        return types.int64(*kinds), generate

    return intrinsic(define)


def _read(builder: Any, text: Any, at: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(text, [at]), kind.as_pointer()), align=1)


def _lanes(builder: Any, vector: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, len(picks))(picks))


def _spread(builder: Any, value: Any) -> Any:
    return _lanes(builder, builder.insert_element(_BYTES(None), builder.trunc(value, _I8), _I64(0)), [0] * 64)


@_instruction
def load(builder: Any, text: Any, at: Any) -> Any:
    """Eight bytes as an integer."""
    return _read(builder, text, at, _I64)


@_instruction
def between(builder: Any, text: Any, at: Any, low: Any, high: Any) -> Any:
    """The mask of the bytes from low to high."""
    above = builder.sub(_read(builder, text, at, _BYTES), _spread(builder, low))
    return builder.bitcast(builder.icmp_unsigned("<=", above, _spread(builder, builder.sub(high, low))), _I64)


@_instruction
def landmarks(builder: Any, text: Any, at: Any) -> Any:
    """The mask of the bytes whose hash is no greater than those of the 31 before them.

    A byte is hashed with the two before it. Equal text has equal landmarks, and every cycle has one.
    """
    wide = ir.VectorType(_I8, 128)
    hashes = wide([7] * 128)
    for back, factor in enumerate((157, 59, 113)):
        values = _read(builder, text, builder.sub(at, _I64(64 + back)), wide)
        hashes = builder.add(hashes, builder.mul(values, wide([factor] * 128)))
    least = hashes
    for back in 1, 2, 4, 8, 16:
        earlier = _lanes(builder, least, [max(lane - back, 0) for lane in range(128)])
        least = builder.select(builder.icmp_unsigned("<", earlier, least), earlier, least)
    is_least = builder.icmp_unsigned("==", hashes, least)
    return builder.bitcast(_lanes(builder, is_least, list(range(64, 128))), _I64)


@_instruction
def lowest(builder: Any, mask: Any) -> Any:
    """The place of the lowest set bit, or 64."""
    return builder.cttz(mask, _FALSE)


@_instruction
def highest(builder: Any, mask: Any) -> Any:
    """The place of the highest set bit, or -1."""
    return builder.sub(_I64(63), builder.ctlz(mask, _FALSE))


@_instruction
def count(builder: Any, mask: Any) -> Any:
    return builder.ctpop(mask)


@_instruction
def mix(builder: Any, value: Any) -> Any:
    """Scramble an integer: the two halves of a 128-bit product, folded."""
    product = builder.mul(builder.zext(builder.xor(value, _I64(_GOLDEN >> 2)), _I128), _I128(_GOLDEN))
    return builder.trunc(builder.xor(product, builder.lshr(product, _I128(64))), _I64)


@_instruction
def _fold(builder: Any, text: Any, at: Any, size: Any, leading: Any) -> Any:
    """Up to 32 bytes as one integer: the sum of the products of their keyed halves, as in the NH hash."""
    kind = ir.VectorType(_I64, len(_KEYS))
    kept = builder.and_(_read(builder, text, at, kind), _read(builder, leading, builder.sub(_I64(_FOLDED), size), kind))
    keyed = builder.xor(kept, kind(_KEYS))
    products = builder.mul(builder.and_(keyed, kind(0xFFFFFFFF)), builder.lshr(keyed, kind(32)))
    add_up = builder.module.declare_intrinsic("llvm.vector.reduce.add.v4i64", fnty=ir.FunctionType(_I64, [kind]))
    return builder.add(builder.call(add_up, [products]), size)


def new_scratch() -> np.ndarray:
    """Room for three numbers about each place in a stretch."""
    return np.zeros((3, STRETCH + 32), np.int64)


def padded(*parts: bytes, separator: bytes = b"") -> np.ndarray:
    """The parts as one array, between margins."""
    return np.frombuffer(bytearray(separator).join([bytes(MARGIN), *parts, bytes(MARGIN)]), np.uint8)


@inner
def equal(text: Any, at: int, byte: int) -> int:
    return between(text, at, byte, byte)


@inner
def digits(text: Any, at: int) -> int:
    return between(text, at, ord("0"), ord("9"))


@inner
def block_mask(at: int, end: int) -> int:
    """The bytes of the block at `at` that lie before `end`."""
    return (1 << min(end - at, BLOCK)) - 1


@inner
def rough_digest(text: Any, begin: int, end: int) -> int:
    """A hash of text[begin:end] whose bits are not yet mixed, with no branch up to 32 bytes."""
    value = 0
    while end - begin > _FOLDED:
        value = mix(value + _fold(text, begin, _FOLDED, _LEADING))
        begin += _FOLDED
    return value + _fold(text, begin, end - begin, _LEADING)


@inner
def digest(text: Any, begin: int, end: int) -> int:
    return mix(rough_digest(text, begin, end))


@inner
def character(text: Any, at: int) -> tuple[int, int]:
    """The code point and the size of the character of two bytes or more at `at`."""
    size = 2 + (text[at] >= 0xE0) + (text[at] >= 0xF0)
    code = text[at] & 0x7F >> size
    for following in range(at + 1, at + size):
        code = code << 6 | text[following] & 0x3F
    return code, size


@inner
def characters(text: Any, begin: int, end: int) -> int:
    """How many characters start in text[begin:end]."""
    total = 0
    for at in range(begin, end, BLOCK):
        total += count(~between(text, at, 0x80, 0xBF) & block_mask(at, end))
    return total
