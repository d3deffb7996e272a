"""From a question to a cited context, and the work that spans the apps below."""
