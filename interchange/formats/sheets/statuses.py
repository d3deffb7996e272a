"""Whether a row's status lets it in."""

import re

from interchange.reading import Skip

_IN_FORCE = re.compile(
    r"approved|active|accepted|published|certified|verified|validated|endorsed|final|live|current|valid"
    r"|in use|production|done|completed?|freigegeben|aktiv|approuvé|validé|aprobado|activo"
)
_ENDED = re.compile(
    r"\b(deprecated|expired|rejected|retired|archived|obsolete|inactive|superseded|deleted|withdrawn"
    r"|discontinued|veraltet|abgelehnt|obsolète|rejeté|obsoleto|rechazado)\b"
)
_UNSETTLED = re.compile(
    r"\b(draft|review|proposed|pending|candidate|submitted|unapproved|not|progress|wip|alert"
    r"|entwurf|brouillon|borrador)\b"
)


def doubtful_statuses(cells: str) -> list[str]:
    """Those that do not say that the row is in force. `cells` has a paragraph for each status column."""
    return [text for text in cells.split("\n\n") if text and not _IN_FORCE.fullmatch(_words(text))]


def skip_for(status: str, where: str, key: str, *, unreviewed: bool) -> Skip | None:
    """A skip without the key has the entry of an earlier import retired; with it, that entry stays."""
    words, reason = _words(status), f"its status is {status[:100]}"
    if _ENDED.match(words):
        return Skip(where, reason)
    if _ENDED.search(words) or _UNSETTLED.search(words):
        return Skip(where, f"{reason}. To import it, change or clear that", key, is_unsettled=True)
    if unreviewed:
        return Skip(
            where,
            f"{reason}, which may not mean approved. Import it for review instead",
            key,
            is_unsettled=True,
        )
    return None


def _words(status: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", status[:200].casefold()))
