"""Stable-Baselines3 learners. Importing this registers them, and loads no torch."""
