"""A session's state, decided in one place. Nothing here reads a file or a clock, or calls back."""
