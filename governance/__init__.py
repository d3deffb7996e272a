"""Who may see and approve what: workspaces, access, entries, proposals and the audit log."""
