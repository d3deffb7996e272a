from memory.actions.upkeep import mark_used, reembed

__all__ = ["mark_used", "reembed"]
