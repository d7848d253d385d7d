"""The compiled rules of a round, and the `Simulator` that every env is a shell over."""
