"""Reads users' tables as instances and schedules.

`readers` is the public face, and the modules that need pandas load only when a reader is called. A source
becomes a `Table` of text cells (`sources`), its columns get their roles (`roles`, `wide`), the cells become
numbers (`cells`), and the numbers outcomes (`scaling`).
"""
