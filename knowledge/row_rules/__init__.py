"""Required filters and row policies as they are written: their conditions, and the tables that they reach."""
