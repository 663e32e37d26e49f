"""Logs that evaluation harnesses write."""

from thinkcost.read.response import Format

FORMATS: tuple[Format, ...] = ()
