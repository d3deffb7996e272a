"""Cube's data model, in YAML."""
