"""A module per file format, behind the table in `catalogue`."""
