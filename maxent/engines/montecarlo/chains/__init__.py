"""Single chains: proposals, their kernels, and the model as they carry it."""
