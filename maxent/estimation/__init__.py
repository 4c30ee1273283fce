"""From a model and targets to θ and its errors."""
