"""The doors: settings, command line, embedded services, API, MCP, console and demo."""
