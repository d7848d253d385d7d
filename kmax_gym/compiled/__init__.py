"""What every kernel is built from: compile options, state passed by pointer, randomness and sorting."""
