"""Agents' unreviewed notes: scoped, decaying and consolidated."""
