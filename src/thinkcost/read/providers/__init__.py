"""Bodies that model providers return, and the wrappers that batch APIs and tracers put around them."""
