"""Tells owners where their sensitive marks could not be followed through a project's models."""

from itertools import chain

from governance.access import Actor
from governance.models import Alert, Source
from governance.notifications.alerts import tell_owners
from schema_recall.catalogs.lineage import FollowedMarks, ModelGraph
from schema_recall.hooks import marked_columns
from schema_recall.queries.catalogs import catalog_of, lineage_of
from sql_analysis import ColumnName

_MOST_NAMED = 10


def followed_marks(actor: Actor, source: Source) -> FollowedMarks:
    if not (lineage := lineage_of(source)):
        return FollowedMarks({}, {})
    graph = ModelGraph(chain.from_iterable(lineage.values()), catalog_of(source))
    return graph.follow([mark.name for mark in marked_columns(actor, source)])


def describe_unfollowed(mark: ColumnName, places: list[str]) -> str:
    more = f"; and {len(places) - _MOST_NAMED} more" if places[_MOST_NAMED:] else ""
    named = str(mark).removesuffix(".")
    return f"The mark on {named} was not followed {'; '.join(places[:_MOST_NAMED])}{more}."


def warn_of_unfollowed(actor: Actor, source: Source) -> None:
    """Replace the source's earlier warnings. The caller sees every source."""
    advice = f" Mark what else holds its data in {source.name}."
    unfollowed = followed_marks(actor, source).unfollowed
    messages = {
        mark.entry_id: describe_unfollowed(mark.name, unfollowed[mark.name]) + advice
        for mark in (marked_columns(actor, source) if unfollowed else ())
        if mark.name in unfollowed
    }
    rechecks = Alert.objects.filter(workspace=actor.workspace, reason=Alert.Reason.RECHECK)
    rechecks.filter(message__endswith=advice).exclude(entry__in=messages).delete()
    others = set(rechecks.exclude(message__endswith=advice).values_list("entry", flat=True))
    tell_owners(
        actor, Alert.Reason.RECHECK, {id_: text for id_, text in messages.items() if id_ not in others}
    )
