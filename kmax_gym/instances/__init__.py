"""Instances: the distributions of the arms' outcomes."""
