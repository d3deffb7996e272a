"""Restoring an imported entry to its file's version, and detaching it from the file."""

from django.db import transaction
from pydantic import ValidationError

from common.errors import ConflictError, InvalidError, NotFoundError
from governance import audit, queries
from governance.access import Actor, lock_knowledge
from governance.actions import import_reviewed, propose
from governance.content import Content
from governance.models import Proposal
from governance.review.authority import basis_to_manage
from governance.review.roster import Roster
from interchange.documents import explain
from interchange.flagging import compare_with_files
from interchange.merging import departures, fingerprint
from interchange.models import ImportedEntry, OriginChoices
from interchange.origins import as_in_file, followed


@transaction.atomic
def restore(actor: Actor, key: str, *, origin: str = "", approve: bool = False, seen: str = "") -> Proposal:
    """Propose the file's version of an entry, or with `approve` serve it at once, as an import would.

    `seen` is the fingerprint of the version that the person was shown.
    """
    actor.require_proposer()
    lock_knowledge(actor)
    served = queries.find_entry(actor, key).content
    record = _record(actor, key, origin)
    content = restored(record, served)
    if seen and seen != fingerprint(content):
        raise ConflictError(f"{key} or its file has changed meanwhile. Look at it again.")
    reason = f"Back to what {record.origin} says."
    if approve:
        return import_reviewed(actor, [content], title=reason, reason=reason).proposals.get()
    waiting = list(queries.proposals(actor).filter(entry=record.entry, state__in=Proposal.OPEN))
    stale = queries.stale_proposals(actor, waiting)
    same = (
        p for p in waiting if not (p.retires or p.id in stale or departures(record.stated, p.head.content))
    )
    return next(same, None) or propose(actor, content, reason=reason, rebased=True)


def restored(record: ImportedEntry, served: Content) -> Content:
    """Return what restoring would propose, or refuse with the reason why there is nothing to propose."""
    if record.failure:
        raise ConflictError(
            f"The version in {record.origin} cannot be imported: {record.failure.rstrip('.')}."
        )
    if not departures(record.stated, served):
        raise ConflictError(f"{served.key} is what {record.origin} says already.")
    try:
        return as_in_file(record, served)
    except ValidationError as error:
        raise ConflictError(f"The file's version does not fit the other edits: {explain(error)}") from error


@transaction.atomic
def detach(actor: Actor, key: str, *, origin: str = "") -> None:
    """Keep the entry in Groundbook alone. Later imports of its origin leave it out."""
    lock_knowledge(actor)
    version = queries.find_entry(actor, key)
    basis = basis_to_manage(actor, version, Roster(actor.workspace))
    record = _record(actor, key, origin)
    record.dropped, record.proposal, record.failure, record.withholds = True, None, "", None
    record.save()
    choices, _ = OriginChoices.objects.get_or_create(workspace=actor.workspace, origin=record.origin)
    choices.excluded = sorted({*choices.excluded, key})
    choices.save()
    compare_with_files(actor, [key])
    audit.record(actor, "entry.detached", entry=version.entry, basis=basis, origin=record.origin)


def _record(actor: Actor, key: str, origin: str) -> ImportedEntry:
    found = [record for record in followed(actor, key) if origin in ("", record.origin)]
    if not found:
        raise NotFoundError(f"{key} does not come from {origin or 'any imported file'}.")
    if found[1:]:
        raise InvalidError(f"Name one of the origins of {key}: {', '.join(each.origin for each in found)}.")
    return found[0]
