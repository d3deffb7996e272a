"""Playbooks and verified queries, with their track record."""
