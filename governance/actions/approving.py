"""What reviewers do."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from uuid import UUID

from django.db import transaction

from common.errors import ConflictError, ForbiddenError, GroundbookError, InvalidError
from governance import audit, signals
from governance.access import Actor, lock_knowledge, seeing_all
from governance.actions.proposing import carry_forward, close, open_proposal, propose_batch
from governance.content import Content
from governance.entries.publishing import check_publishable, publish
from governance.models import Basis, Batch, Comment, Decision, Member, Proposal, Reference, Role
from governance.queries import batch_with_id, proposals
from governance.review.authority import Panel, panels
from governance.review.roster import Roster


@transaction.atomic
def approve(actor: Actor, proposal_id: UUID, revision: int, comment: str = "") -> Proposal:
    """Approve exactly this revision. It is published once it has every approval that it needs."""
    actor.require_person(Role.EDITOR)
    proposal = open_proposal(actor, proposal_id, revision)
    _approve(actor, [proposal], comment)
    return proposal


@transaction.atomic
def approve_batch(
    actor: Actor, batch_id: UUID, revisions: Mapping[UUID, int], comment: str = ""
) -> list[Proposal]:
    """Approve these proposals of a batch, by id and revision, all or none.

    Whatever depends on a new entry that is left out is left out too. Returns those that were approved.
    """
    actor.require_person(Role.EDITOR)
    chosen, others = _split_batch(actor, batch_id, revisions)
    chosen = _without_dependents(chosen, {each.entry.key for each in others if each.base_id is None})
    if not chosen:
        raise InvalidError("Nothing is left to approve.")
    _approve(actor, chosen, comment)
    return chosen


@transaction.atomic
def import_reviewed(
    actor: Actor,
    contents: Sequence[Content],
    *,
    title: str,
    retire: Sequence[str] = (),
    reason: str = "",
    evidence_by_key: Mapping[str, str] | None = None,
) -> Batch:
    """Bring in what was reviewed elsewhere, as an admin attests. It is cited as imported, not as reviewed."""
    admin = actor.require_person(Role.ADMIN)
    batch = propose_batch(
        actor, contents, title=title, retire=retire, reason=reason, evidence_by_key=evidence_by_key
    )
    made = list(proposals(actor).filter(batch=batch))
    inspector = check_publishable(actor, made, is_reviewed=True)
    bases = {proposal.id: Basis.IMPORTED for proposal in made}
    _decide(actor, admin, made, Decision.Verdict.APPROVED, bases, "")
    close(made, Proposal.State.APPROVED)
    publish(actor, made, bases, inspector, Roster(actor.workspace))
    carry_forward(actor, made)
    return batch


@transaction.atomic
def request_changes(actor: Actor, proposal_id: UUID, revision: int, comment: str) -> Proposal:
    member = actor.require_person(Role.EDITOR)
    proposal = open_proposal(actor, proposal_id, revision)
    bases = _bases_to_refuse(actor, member, [proposal])
    if not comment.strip():
        raise InvalidError("Say in a comment what should change.")
    _decide(actor, member, [proposal], Decision.Verdict.CHANGES_REQUESTED, bases, comment)
    proposal.state = Proposal.State.CHANGES_REQUESTED
    proposal.save(update_fields=["state"])
    return proposal


@transaction.atomic
def reject(actor: Actor, proposal_id: UUID, revision: int, comment: str = "") -> Proposal:
    member = actor.require_person(Role.EDITOR)
    proposal = open_proposal(actor, proposal_id, revision)
    _reject(actor, member, [proposal], comment)
    return proposal


@transaction.atomic
def reject_batch(
    actor: Actor, batch_id: UUID, revisions: Mapping[UUID, int], comment: str = ""
) -> list[Proposal]:
    member = actor.require_person(Role.EDITOR)
    chosen, _ = _split_batch(actor, batch_id, revisions)
    _reject(actor, member, chosen, comment)
    return chosen


def obstacle_to_approval(actor: Actor, proposal: Proposal) -> str | None:
    """Why `approve` would refuse this person now, or None. Changes nothing."""
    if not proposal.is_open:
        return f"This proposal was already {proposal.state}."
    try:
        panels(actor, [proposal])[proposal.id].basis_for(actor.require_person(Role.EDITOR))
        check_publishable(actor, [proposal])
    except GroundbookError as refusal:
        return str(refusal)
    return None


def _approve(actor: Actor, chosen: Sequence[Proposal], comment: str) -> None:
    member = actor.require_person(Role.EDITOR)
    roster = Roster(actor.workspace)
    before = panels(actor, chosen, roster)
    bases = _bases(member, chosen, before)
    inspector = check_publishable(actor, chosen)
    _decide(actor, member, chosen, Decision.Verdict.APPROVED, bases, comment)
    # An approval answers a request for changes, so whoever else must approve is asked again.
    _set_pending([each for each in chosen if each.state == Proposal.State.CHANGES_REQUESTED])

    after = {
        id_: replace(panel, approvals={**panel.approvals, member: bases[id_]})
        for id_, panel in before.items()
    }
    waiting = {each.entry.key for each in chosen if not after[each.id].is_satisfied and each.base_id is None}
    complete = _without_dependents([each for each in chosen if after[each.id].is_satisfied], waiting)
    if complete:
        close(complete, Proposal.State.APPROVED)
        publish(actor, complete, {each.id: after[each.id].basis for each in complete}, inspector, roster)
        audit.record_all(
            audit.event(actor, "proposal.rules-unmet", proposal=each, shortfalls=after[each.id].shortfalls)
            for each in complete
            if after[each.id].shortfalls
        )
        carry_forward(actor, complete)


def _set_pending(chosen: Sequence[Proposal]) -> None:
    Proposal.objects.filter(id__in=[each.id for each in chosen]).update(state=Proposal.State.PENDING)
    for each in chosen:
        each.state = Proposal.State.PENDING


def _reject(actor: Actor, member: Member, chosen: Sequence[Proposal], comment: str) -> None:
    _decide(
        actor, member, chosen, Decision.Verdict.REJECTED, _bases_to_refuse(actor, member, chosen), comment
    )
    close(chosen, Proposal.State.REJECTED)
    with seeing_all(actor):
        signals.declined.send(Proposal, actor=actor, entries=[each.entry for each in chosen])


def _bases(member: Member, chosen: Sequence[Proposal], panel: Mapping[UUID, Panel]) -> dict[UUID, Basis]:
    bases = {}
    for proposal in chosen:
        try:
            bases[proposal.id] = panel[proposal.id].basis_for(member)
        except ForbiddenError as refusal:
            raise ForbiddenError(f"{proposal.entry.key}: {refusal}") from None
    return bases


def _bases_to_refuse(actor: Actor, member: Member, chosen: Sequence[Proposal]) -> dict[UUID, Basis]:
    """Whoever could approve may refuse, and so may someone who approved and has second thoughts."""
    panel = panels(actor, chosen)
    approved = {id_: each.approvals[member] for id_, each in panel.items() if member in each.approvals}
    return approved | _bases(member, [proposal for proposal in chosen if proposal.id not in approved], panel)


def _decide(
    actor: Actor,
    member: Member,
    chosen: Sequence[Proposal],
    verdict: Decision.Verdict,
    bases: Mapping[UUID, Basis],
    comment: str,
) -> None:
    workspace = actor.workspace
    Decision.objects.bulk_create(
        Decision(
            workspace=workspace,
            proposal=p,
            revision=p.head,
            reviewer=member,
            verdict=verdict,
            basis=bases[p.id],
        )
        for p in chosen
    )
    if comment.strip():
        Comment.objects.bulk_create(
            Comment(workspace=workspace, proposal=proposal, author=member, text=comment)
            for proposal in chosen
        )
    audit.record_all(
        audit.event(actor, f"proposal.{verdict}", proposal=each, basis=bases[each.id], action=each.action)
        for each in chosen
    )


def _split_batch(
    actor: Actor, batch_id: UUID, revisions: Mapping[UUID, int]
) -> tuple[list[Proposal], list[Proposal]]:
    """The batch's open proposals that are named, and those that are not."""
    lock_knowledge(actor)
    still_open = list(proposals(actor).filter(batch=batch_with_id(actor, batch_id), state__in=Proposal.OPEN))
    chosen = [proposal for proposal in still_open if proposal.id in revisions]
    if len(chosen) < len(revisions):
        raise ConflictError("Some of these proposals are no longer open in this batch. Read it again.")
    for proposal in chosen:
        if proposal.head.number != revisions[proposal.id]:
            raise ConflictError(f"{proposal.entry.key} was revised meanwhile. Read it again.")
    return chosen, [proposal for proposal in still_open if proposal.id not in revisions]


def _without_dependents(chosen: list[Proposal], absent: Collection[str]) -> list[Proposal]:
    while absent:
        references = Reference.objects.filter(revision__in=[each.head_id for each in chosen], key__in=absent)
        stranded = set(references.values_list("revision", flat=True))
        absent = {each.entry.key for each in chosen if each.head_id in stranded and each.base_id is None}
        chosen = [proposal for proposal in chosen if proposal.head_id not in stranded]
    return chosen
