"""Users' own tables: deciding a layout from the evidence in a sample, and applying it."""
