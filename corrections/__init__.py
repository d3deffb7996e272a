"""Corrections, and the SQL check that enforces them."""
