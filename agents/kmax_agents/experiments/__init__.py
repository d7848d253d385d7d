"""Comparisons over seeds, stored experiments, reports and the command line."""
