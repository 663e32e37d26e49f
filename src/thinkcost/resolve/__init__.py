"""The decisions that need a whole run: identity, copies, hidden cuts and outcomes. It reads no text."""
