from suggestions.actions.deciding import dismiss, propose_suggestion, propose_suggestions
from suggestions.actions.drafting import draft_suggestions, request_drafting
from suggestions.actions.logs import add_query_log, forget_query_log

__all__ = [
    "add_query_log",
    "dismiss",
    "draft_suggestions",
    "forget_query_log",
    "propose_suggestion",
    "propose_suggestions",
    "request_drafting",
]
