"""Fit and measure the table ranker, without a server."""
