"""A tail that outlasts the pause."""
