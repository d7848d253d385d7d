"""Plays the runs of a plan on threads, processes or a Dask cluster."""
