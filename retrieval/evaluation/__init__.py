"""Test questions, and how well the read path answers them."""
