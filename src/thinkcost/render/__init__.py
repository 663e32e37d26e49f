"""Results in, text and pages out. Computes nothing."""
