"""How metrics and dictionary entries are checked, repaired, found and shown."""
