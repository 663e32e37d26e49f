"""From a batch of calls to one small row for each. No row depends on another, and long text goes no further."""
