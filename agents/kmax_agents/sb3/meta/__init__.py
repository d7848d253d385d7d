"""Meta-RL: a policy that is trained across many instances, and then plays new ones with its weights frozen."""
