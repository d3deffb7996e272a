"""Explore metrics: what it offers, its form, and how it shows an answer."""
