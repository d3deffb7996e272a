from memory.queries.serving import memories_for_context

__all__ = ["memories_for_context"]
