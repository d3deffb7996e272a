"""Metrics, their compiler, and the data dictionary."""
