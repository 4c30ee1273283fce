"""The study of adjacency factors in communication networks, against growth with triad formation."""
