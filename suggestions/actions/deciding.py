"""What people do with suggestions. Nothing here changes what is served."""

from collections.abc import Collection, Sequence
from uuid import UUID

from django.db import transaction

from common.errors import InvalidError
from governance import audit
from governance.access import Actor, lock_knowledge
from governance.actions import propose, propose_batch
from governance.content import Content
from governance.models import Batch, Proposal, Role
from suggestions.models import ClosedSuggestion, Suggestion
from suggestions.queries import OpenSuggestion, suggestions_with_ids


@transaction.atomic
def propose_suggestion(
    actor: Actor,
    suggestion_id: UUID,
    *,
    alternative: int = 0,
    edited: Content | None = None,
    reason: str = "",
    evidence: str = "",
) -> Proposal:
    [suggestion] = _take(actor, [suggestion_id])
    content = edited or suggestion.alternative(alternative)
    if not suggestion.approved:
        content = _owned(actor, content)
    proposal = propose(actor, content, reason=reason or reason_for(suggestion), evidence=evidence)
    _close(actor, [(suggestion.row, proposal)])
    return proposal


@transaction.atomic
def propose_suggestions(actor: Actor, ids: Collection[UUID]) -> Batch:
    """Propose them as one batch, with a disagreement's first way. Conflicts stay, since each is a change."""
    if not (taken := [each for each in _take(actor, ids) if not each.approved]):
        raise InvalidError("A conflict would change an approved metric, so propose it by itself.")
    reasons = {each.key: reason_for(each) for each in taken}
    batch = propose_batch(
        actor, [_owned(actor, each.content) for each in taken], title="Suggested entries", reasons=reasons
    )
    by_key = {proposal.entry.key: proposal for proposal in batch.proposals.select_related("entry")}
    _close(actor, [(each.row, by_key[each.key]) for each in taken])
    return batch


@transaction.atomic
def dismiss(actor: Actor, ids: Collection[UUID]) -> None:
    """For good: no later log brings them back."""
    taken = _take(actor, ids)
    audit.record_all(
        audit.event(actor, "suggestion.dismissed", source=each.row.source, type=each.row.type)
        for each in taken
    )
    _close(actor, [(each.row, None) for each in taken])


def reason_for(suggestion: OpenSuggestion) -> str:
    """What the reviewer is told of the evidence."""
    evidence = suggestion.row.evidence
    worded = "A language model drafted the title and description." if suggestion.row.wording else ""
    return " ".join(filter(None, ("Suggested by Groundbook.", evidence.summary, *evidence.cautions, worded)))


def _owned(actor: Actor, content: Content) -> Content:
    """Make the member who proposes it its owner, unless they named another."""
    return (
        content
        if content.owner or not actor.person
        else content.model_copy(update={"owner": actor.person.name})
    )


def _take(actor: Actor, ids: Collection[UUID]) -> list[OpenSuggestion]:
    actor.require(Role.EDITOR)
    if not ids:
        raise InvalidError("Choose at least one suggestion.")
    lock_knowledge(actor)
    return suggestions_with_ids(actor, ids)


def _close(actor: Actor, decided: Sequence[tuple[Suggestion, Proposal | None]]) -> None:
    ClosedSuggestion.objects.bulk_create(
        ClosedSuggestion(
            workspace=actor.workspace, source=row.source, fingerprints=row.fingerprints, proposal=proposal
        )
        for row, proposal in decided
    )
    Suggestion.objects.filter(id__in=[row.id for row, _ in decided]).delete()
