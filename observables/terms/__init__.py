"""Terms: what they are, a module for each family of built-in ones, and users' own."""

from observables.terms import parsing as parsing  # it teaches `as_terms` to read text and functions
