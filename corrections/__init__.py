"""Corrections: reported mistakes, and the rules that avoid them."""
