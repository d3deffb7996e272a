from django.dispatch import Signal

# actor, source: its snapshot or its generation changed. Sent inside the change's transaction.
source_changed = Signal()

# actor, source: receivers return the `ColumnName`s that people marked sensitive, whose values are never
# kept. An empty column name marks a whole table.
asking_sensitive = Signal()
