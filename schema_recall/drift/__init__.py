"""What a changed schema does to the entries that name its tables and columns."""
