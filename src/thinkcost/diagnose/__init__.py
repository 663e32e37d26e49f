"""Figures in, findings and verdicts out."""
