"""From a fit to a conclusion: checks, tests, predictions, the bootstrap."""
