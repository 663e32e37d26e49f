"""The kernel: Python functions that numba compiles to machine code. Only the compiler's process imports them.

    entry_points.py   the functions that Python calls
    four_grams.py     repetition and prompt copying
    grounding.py      which of the prompt's numbers, names and terms the trace mentions
    loop_rule.py      the loop rule of docs/loops.md
    worn_text.py      the part of that rule for loops that vary
    sentences.py      finds sentences, for the claims in a trace
    spare_rounds.py   skips most of a loop that runs to the end of a trace
    repeats.py        finds back-to-back repeats, for folding
    byte_masks.py     the operations on many bytes at once, which the other files use
    compiler.py       turns all of this into one object file

The kernel is fast because it avoids branches that the processor cannot predict. These are its words and tricks.

place     The index of a byte. `begin` is the first place of a text, and `end` is the place after its last.
mask      An integer with one bit for each of 64 bytes; bit 0 is the first byte. One vector instruction answers
          "which of these bytes are digits?", and `&`, `|` and `~` combine such answers. To visit the set bits,
          take `lowest(mask)`, then clear that bit with `mask &= mask - 1`.
block     The 60 bytes that one step of a loop handles. The mask's other 4 bits hold the rest of a character
          that crosses into the next block.
margin    Masks always read 64 bytes, also at the edge of a text, and no read is checked. So each text lies
          between margins of spare bytes, and `block_mask` clears the bits that are past its end.
stretch   32 blocks, which fit in the processor's fastest cache. The kernel lists the places of interest in a
          stretch, then hashes them all, then looks them all up. Three simple loops beat one complex loop.
slot      One integer in a hash table. Some bits of a hash choose the slot; if it is taken, the next one is tried.
          The slot stores other bits of the hash, the *fingerprint*, and a few flags. Text is never stored or
          compared, so two different texts can be taken for the same one, but very rarely.
landmark  A place where the loop rule looks up the text before it, about one place in 30. The bytes before a
          place decide whether it is a landmark, so repeated text has its landmarks at the same words each time.
          Look-ups at every 30th byte would meet each repeat at different words, and miss it.

`x & -flag` is `x if flag else 0` without a branch. An index is wrapped in `uint64` where numba would otherwise
test it for being negative. The kernel may not allocate memory or raise an error: it runs without numba or Python.
"""
