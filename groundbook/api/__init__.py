"""The REST API. Each module in `routes` has a `router`."""
