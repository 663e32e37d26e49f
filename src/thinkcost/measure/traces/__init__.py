"""What a trace shows: grounding, repetition, prompt copying and loops."""
