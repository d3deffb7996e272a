"""Why an item was chosen, in words, from the signals on its receipt."""

from collections.abc import Mapping

from retrieval.receipts.trace import TracedEntry, TracedTable

_MOST = 3
_CAME_ALONG = {
    "requested": "Asked for by its key",
    "join": "It approves a join",
    "pinned": "Pinned, so it always comes along",
    "built-on": "A chosen entry is built on it",
    "correction": "It corrects a chosen entry",
    "rule": "It applies to a chosen table",
    "bridge": "It joins the other tables",
}
# Each signal with the least value that is worth a mention.
_ENTRY_SIGNALS = {
    "name": ("the question has its name", 0.01),
    "meaning": ("close in meaning", 0.9),
    "lead": ("shares words with the question", 1.0),
    "track_record": ("has worked before", 0.1),
}
_TABLE_SIGNALS = {
    "name": ("the question has its name", 0.5),
    "votes": ("chosen entries use it", 0.05),
    "words": ("shares words with the question", 0.15),
    "vector": ("close in meaning", 0.3),
    "use": ("often queried", 0.3),
}


def why_chosen(item: TracedEntry | TracedTable) -> str:
    if item.reason in _CAME_ALONG:
        return _CAME_ALONG[item.reason]
    worded = _ENTRY_SIGNALS if isinstance(item, TracedEntry) else _TABLE_SIGNALS
    return ", ".join(_notable(item.signals, worded)[:_MOST]).capitalize() or "The best of weak matches"


def _notable(signals: Mapping[str, float], worded: Mapping[str, tuple[str, float]]) -> list[str]:
    return [words for name, (words, least) in worded.items() if signals.get(name, 0) >= least]
