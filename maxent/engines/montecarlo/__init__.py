"""The Monte Carlo engine: chains, their diagnostics, ln Z, and perfect samples."""
