"""The web console, in which people write and review knowledge."""
