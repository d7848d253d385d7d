"""What to run: settings, agents and seeds, read from Python, flags or TOML, and checked."""
