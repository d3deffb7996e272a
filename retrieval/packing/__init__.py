"""Fitting what was found into a token budget, as Markdown. Plain functions, without Django."""
