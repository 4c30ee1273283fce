"""Which open simplices the next records will fill."""
