"""Settings for a whole process, so only for our own: the command line's, and the workers."""

import gc


def tune_process() -> None:
    gc.set_threshold(500_000)  # imports and rows make many objects, but few cycles to collect
    bytes(30 << 20)  # once glibc has freed a block this large, it keeps freed memory for the next rows
