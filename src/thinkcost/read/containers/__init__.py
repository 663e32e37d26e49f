"""Bytes in, rows out: JSON, delimited text, workbooks, Parquet and archives."""
