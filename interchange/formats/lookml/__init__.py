"""Looker's LookML."""
