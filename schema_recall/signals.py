from django.dispatch import Signal

# actor, source: its snapshot or its generation changed. Sent inside the change's transaction.
source_changed = Signal()

# actor, source, catalog, counted (each query with how often it ran), are_new (none was sent
# before): someone allowed entries to be drafted from the warehouse's history.
# No transaction is open.
suggesting_from = Signal()

# actor, source: an admin cleared its query log.
log_cleared = Signal()

# actor, source: after a change to its schema, the sensitive marks cover tables or columns that they did not.
protection_widened = Signal()

# actor, source: its tables were profiled, whether or not that found anything new.
profiled = Signal()
