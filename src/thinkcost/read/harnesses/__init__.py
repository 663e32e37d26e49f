"""Readers for the logs that evaluation harnesses write."""
