"""Running the measure step over the shards of a source, on this machine or on Ray."""
