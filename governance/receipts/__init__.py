"""What each context held, and why."""
