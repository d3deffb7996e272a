"""Limits on input that more than one package enforces."""

MAX_SQL = 100_000  # characters
# What one query may take of the machine that Groundbook runs on, unless the operator sets otherwise.
QUERY_MEMORY_MB = 1024
QUERY_DISK_MB = 1024
