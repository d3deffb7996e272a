"""Which approved entries a question needs. Plain functions, without Django."""
