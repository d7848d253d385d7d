"""What all agents share: the compiled policy, its Python shell, the registry and the run loop."""
