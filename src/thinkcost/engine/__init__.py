"""Running the measure step over a source, on threads or on a Ray cluster."""
