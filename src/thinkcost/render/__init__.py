"""Show results as text, tables and pages."""
