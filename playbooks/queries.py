"""Reading track records."""

import json
from collections.abc import Collection
from uuid import UUID

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery
from django.utils.text import Truncator
from pydantic import BaseModel, Field

from governance.access import Actor
from governance.queries import entry_named
from playbooks.models import Outcome

_QUOTED_LENGTH = 200


class TrackRecord(BaseModel):
    successes: int
    failures: int
    last_failure: str | None = Field(None, description="Its circumstances, which nobody has reviewed.")

    @property
    def summary(self) -> str:
        """One line for a prompt. The reporter's words are quoted, since they stand beside approved ones."""
        counts = f"Track record: {self.successes} succeeded, {self.failures} failed."
        if not self.last_failure:
            return counts
        quoted = json.dumps(
            Truncator(" ".join(self.last_failure.split())).chars(_QUOTED_LENGTH), ensure_ascii=False
        )
        return f"{counts} Last failure (unreviewed): {quoted}"


def track_records(actor: Actor, entry_ids: Collection[UUID]) -> dict[UUID, TrackRecord]:
    """The records of those entries that have one, in one query."""
    if not entry_ids:
        return {}
    explained = Outcome.objects.filter(entry=OuterRef("entry"), success=False, circumstances__gt="")
    rows = (
        Outcome.objects.filter(workspace=actor.workspace, entry__in=entry_ids)
        .values("entry")
        .annotate(
            successes=Count("id", filter=Q(success=True)),
            failures=Count("id", filter=Q(success=False)),
            last_failure=Subquery(explained.order_by("-created_at").values("circumstances")[:1]),
        )
    )
    return {row["entry"]: TrackRecord.model_validate(row) for row in rows}


def track_record(actor: Actor, key: str) -> TrackRecord:
    entry = entry_named(actor, key)
    return track_records(actor, [entry.id]).get(entry.id, TrackRecord(successes=0, failures=0))


def outcomes(actor: Actor, key: str) -> QuerySet[Outcome]:
    """Newest first, with those of the playbooks that were merged into this one."""
    found = Outcome.objects.filter(workspace=actor.workspace, entry=entry_named(actor, key))
    return found.select_related("revision__entry").order_by("-created_at", "id")
