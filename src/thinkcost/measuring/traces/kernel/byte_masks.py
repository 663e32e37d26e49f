"""Operations on many bytes at once: masks and hashes.

numba has no vector types, so the smallest operations are written as LLVM code. LLVM turns them into the vector
instructions of any processor. `text` is a pointer to UTF-8 bytes, and no read is checked.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable

from thinkcost.measuring.traces.kernel_buffers import BLOCK

# Marks a function that only the kernel calls. With numpy's error model, a division does not test for zero.
inline = register_jitable(forceinline=True, error_model="numpy")

_I8, _I32, _I64, _I128 = map(ir.IntType, (8, 32, 64, 128))
_BYTES = ir.VectorType(_I8, 64)
_FALSE = ir.IntType(1)(0)
_GOLDEN_RATIO = 0x9E3779B97F4A7C15
_HASH_WIDTH = 32  # Bytes hashed at once.
# Read from index 32 - n, this is n bytes of ones and then zeros. `&` with it keeps the first n bytes of a vector.
_ONES_THEN_ZEROS = np.array([255] * _HASH_WIDTH + [0] * _HASH_WIDTH, np.uint8)
# Each half of a key has a byte that UTF-8 never uses, so `text ^ key` is never zero, which would erase a product.
_KEYS = [0xFF2D358DFFCCAA6C, 0xFF8BB84BFF93962E, 0xFF4B33A6FF2ED433, 0xFF4D5A2DFFA51DE1]


def _instruction(emit: Callable) -> Any:
    """Turn a function that writes LLVM code into one that the kernel can call. It gets pointers and integers."""

    @functools.wraps(emit)
    def define(_: Any, *arguments: Any) -> Any:
        kinds = [kind if isinstance(kind, types.Array | types.CPointer) else types.int64 for kind in arguments]

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            plain = [
                context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
                for kind, value in zip(kinds, values, strict=True)
            ]
            return emit(builder, *plain)

        return types.int64(*kinds), generate

    return intrinsic(define)


def _read(builder: Any, text: Any, at: Any, kind: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(text, [at]), kind.as_pointer()), align=1)


def _shuffle(builder: Any, vector: Any, picks: list[int]) -> Any:
    """A vector of the picked items of another."""
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, len(picks))(picks))


def _broadcast(builder: Any, value: Any) -> Any:
    """A vector with one byte 64 times."""
    return _shuffle(builder, builder.insert_element(_BYTES(None), builder.trunc(value, _I8), _I64(0)), [0] * 64)


@_instruction
def load(builder: Any, text: Any, at: Any) -> Any:
    """Eight bytes as an integer."""
    return _read(builder, text, at, _I64)


@_instruction
def between(builder: Any, text: Any, at: Any, low: Any, high: Any) -> Any:
    """The mask of the bytes with a value from `low` to `high`. A lower value wraps round, so one test is enough."""
    above = builder.sub(_read(builder, text, at, _BYTES), _broadcast(builder, low))
    return builder.bitcast(builder.icmp_unsigned("<=", above, _broadcast(builder, builder.sub(high, low))), _I64)


@_instruction
def landmarks(builder: Any, text: Any, at: Any) -> Any:
    """The mask of the landmarks: the bytes whose hash is no greater than the hashes of the 31 bytes before them.

    Each byte is hashed together with the two before it. Every round of a loop has a smallest hash, and so a landmark.
    """
    wide = ir.VectorType(_I8, 128)
    hashes = wide([7] * 128)
    for back, factor in enumerate((157, 59, 113)):
        values = _read(builder, text, builder.sub(at, _I64(64 + back)), wide)
        hashes = builder.add(hashes, builder.mul(values, wide([factor] * 128)))
    least = hashes
    for back in 1, 2, 4, 8, 16:  # Each step doubles the number of hashes that `least` covers.
        earlier = _shuffle(builder, least, [max(lane - back, 0) for lane in range(128)])
        least = builder.select(builder.icmp_unsigned("<", earlier, least), earlier, least)
    is_least = builder.icmp_unsigned("==", hashes, least)
    return builder.bitcast(_shuffle(builder, is_least, list(range(64, 128))), _I64)


@_instruction
def lowest(builder: Any, mask: Any) -> Any:
    """The index of the lowest set bit, or 64 if there is none."""
    return builder.cttz(mask, _FALSE)


@_instruction
def highest(builder: Any, mask: Any) -> Any:
    """The index of the highest set bit, or -1 if there is none."""
    return builder.sub(_I64(63), builder.ctlz(mask, _FALSE))


@_instruction
def count_bits(builder: Any, mask: Any) -> Any:
    return builder.ctpop(mask)


@_instruction
def mix(builder: Any, value: Any) -> Any:
    """Scramble an integer, so that each bit of the result depends on all of its bits."""
    product = builder.mul(builder.zext(builder.xor(value, _I64(_GOLDEN_RATIO >> 2)), _I128), _I128(_GOLDEN_RATIO))
    return builder.trunc(builder.xor(product, builder.lshr(product, _I128(64))), _I64)


@_instruction
def _hash_vector(builder: Any, text: Any, at: Any, size: Any, ones: Any) -> Any:
    """Hash up to 32 bytes, like the NH hash: combine each 8 bytes with a key, multiply their halves, and add up."""
    kind = ir.VectorType(_I64, len(_KEYS))
    kept = builder.and_(
        _read(builder, text, at, kind), _read(builder, ones, builder.sub(_I64(_HASH_WIDTH), size), kind)
    )
    keyed = builder.xor(kept, kind(_KEYS))
    products = builder.mul(builder.and_(keyed, kind(0xFFFFFFFF)), builder.lshr(keyed, kind(32)))
    add_up = builder.module.declare_intrinsic("llvm.vector.reduce.add.v4i64", fnty=ir.FunctionType(_I64, [kind]))
    return builder.add(builder.call(add_up, [products]), size)


@inline
def equal(text: Any, at: int, byte: int) -> int:
    return between(text, at, byte, byte)


@inline
def digits(text: Any, at: int) -> int:
    return between(text, at, ord("0"), ord("9"))


@inline
def block_mask(at: int, end: int) -> int:
    """The mask of the bytes that are in the block at `at`, and before `end`."""
    return (1 << min(end - at, BLOCK)) - 1


@inline
def unmixed_hash(text: Any, begin: int, end: int) -> int:
    """A fast hash of text[begin:end]. It must be mixed before some of its bits can choose a slot."""
    value = 0
    while end - begin > _HASH_WIDTH:
        value = mix(value + _hash_vector(text, begin, _HASH_WIDTH, _ONES_THEN_ZEROS))
        begin += _HASH_WIDTH
    return value + _hash_vector(text, begin, end - begin, _ONES_THEN_ZEROS)


@inline
def hash_text(text: Any, begin: int, end: int) -> int:
    return mix(unmixed_hash(text, begin, end))


@inline
def decode_character(text: Any, at: int) -> tuple[int, int]:
    """The code point and the size in bytes of the character at `at`, which must not be ASCII."""
    size = 2 + (text[at] >= 0xE0) + (text[at] >= 0xF0)
    code = text[at] & 0x7F >> size
    for following in range(at + 1, at + size):
        code = code << 6 | text[following] & 0x3F
    return code, size


@inline
def count_characters(text: Any, begin: int, end: int) -> int:
    """How many characters start in text[begin:end]. In UTF-8, bytes from 0x80 to 0xBF continue a character."""
    total = 0
    for at in range(begin, end, BLOCK):
        total += count_bits(~between(text, at, 0x80, 0xBF) & block_mask(at, end))
    return total
