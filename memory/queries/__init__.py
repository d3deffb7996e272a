from memory.queries.scopes import cadences, memory_with_id, overview
from memory.queries.serving import memories_for_context

__all__ = ["cadences", "memories_for_context", "memory_with_id", "overview"]
