from memory.queries.scopes import cadences, memory_with_id, overview
from memory.queries.serving import has_memories, memories_for_context

__all__ = ["cadences", "has_memories", "memories_for_context", "memory_with_id", "overview"]
