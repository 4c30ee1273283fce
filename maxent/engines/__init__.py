"""Ways to compute ln Z, means and draws, behind one interface."""
