"""Reads users' tables as instances and schedules. pandas loads when a reader is called."""
