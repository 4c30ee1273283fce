"""Sets of complexes, and the listing and counting of small ones."""
