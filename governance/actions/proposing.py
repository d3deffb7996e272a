"""What authors do. Nothing here changes what is served."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from common.errors import ConflictError, ForbiddenError, InvalidError, NotFoundError
from governance import audit, queries, signals
from governance.access import Actor, lock_knowledge, seeing_all
from governance.content import UPKEEP, Content
from governance.database.statistics import wrote_rows
from governance.entries.rebasing import bases_as_written, rebase, undone_upkeep, valid_rebase
from governance.entries.revisions import RevisionBuilder
from governance.models import Batch, Comment, Entry, Proposal, Publication, Reference, Revision


@transaction.atomic
def propose(
    actor: Actor,
    content: Content,
    *,
    reason: str = "",
    evidence: str = "",
    base: int | None = None,
    rebased: bool = False,
) -> Proposal:
    """Propose a new entry or an edit. `base` is the version that the author saw.

    A caller that has merged in the replaced version itself, under `lock_knowledge`, passes `rebased`.
    """
    builder = RevisionBuilder(actor, [content])
    if base is not None:
        _require_base(builder, content, base)
    elif not rebased:
        _require_scheduled_changes(builder, content)
    proposal = Proposal(workspace=actor.workspace, entry=builder.entries[content.key], author=actor.person)
    builder.write(proposal, content, reason, evidence)
    _save(builder, [proposal])
    return proposal


@transaction.atomic
def propose_batch(
    actor: Actor,
    contents: Sequence[Content],
    *,
    title: str,
    retire: Sequence[str] = (),
    reason: str = "",
    evidence: str = "",
    reasons: Mapping[str, str] | None = None,
    evidence_by_key: Mapping[str, str] | None = None,
) -> Batch:
    """Propose contents, and the retirement of keys, together. What is already so is left out.

    `reasons` and `evidence_by_key` give some keys a reason or evidence of their own.
    """
    builder = RevisionBuilder(actor, contents, retire)
    batch = Batch.objects.create(workspace=actor.workspace, title=title[:500], author=actor.person)
    common = {"workspace": actor.workspace, "author": actor.person, "batch": batch}
    made = []
    for content in contents:
        if not builder.is_unchanged(content):
            made.append(Proposal(**common, entry=builder.entries[content.key]))
            shown = (evidence_by_key or {}).get(content.key, evidence)
            builder.write(made[-1], content, (reasons or {}).get(content.key, reason), shown)
    for key in retire:
        if key in builder.entries and (standing := builder.timeline.of(builder.entries[key])):
            version = standing[0].revision
            made.append(
                Proposal(
                    **common, entry=version.entry, action=Proposal.Action.RETIRE, base=version, head=version
                )
            )
    _save(builder, made)
    return batch


@transaction.atomic
def revise(
    actor: Actor,
    proposal_id: UUID,
    content: Content,
    *,
    reason: str = "",
    evidence: str = "",
    base: int | None = None,
    revision: int | None = None,
    rebased: bool = False,
) -> Proposal:
    """Give an open proposal a new head, on today's live version. Earlier approvals no longer count.

    Unless `base` or `rebased` says that the content has them, changes made meanwhile are merged in.
    """
    actor.require_proposer()
    proposal = open_proposal(actor, proposal_id, revision)
    if proposal.retires or content.key != proposal.entry.key:
        raise InvalidError(f"This proposal is to {proposal.action} {proposal.entry.key}. Make a new one.")
    if actor.agent:
        _require_author(actor, proposal)
    builder = RevisionBuilder(actor, [content])
    if base is not None:
        _require_base(builder, content, base)
    elif not rebased and proposal.base and (replaced := builder.replaced_by(content)):
        content = valid_rebase(bases_as_written([proposal])[proposal.id], content, replaced.content)
        builder = RevisionBuilder(actor, [content])
    builder.write(proposal, content, reason or proposal.head.reason, evidence or proposal.head.evidence)
    builder.save()
    proposal.state = Proposal.State.PENDING
    proposal.save(update_fields=["head", "base", "state"])
    audit.record(actor, "proposal.revised", proposal=proposal)
    return proposal


@transaction.atomic
def revert(actor: Actor, key: str, version: int, *, reason: str = "") -> Proposal:
    """Propose an earlier version's text again, with the entry's owner and dates as they are now.

    It is reviewed like any other edit. If the same is in review already, that proposal is the result.
    """
    actor.require_proposer()
    lock_knowledge(actor)
    earlier = queries.history(actor, key).filter(number=version).first()
    if earlier is None:
        raise NotFoundError(f"{key} has no approved version {version}.")
    latest, now = queries.find_entry(actor, key), timezone.now()
    ahead = (day for day in (latest.expires_at, earlier.expires_at) if day and day > now)
    dates = {"expires_at": next(ahead, None), "review_by": None, "valid_from": None}
    content = earlier.content.model_copy(update=dates | {"owner": None})
    waiting = list(queries.proposals(actor).filter(entry=earlier.entry, state__in=Proposal.OPEN))
    stale = queries.stale_proposals(actor, waiting)
    for each in waiting:
        if not each.retires and each.id not in stale and each.head.content == content:
            return each
    proposal = propose(actor, content, reason=reason or f"Back to version {version}.")
    audit.record(actor, "entry.revert-proposed", proposal=proposal, version=version)
    return proposal


def carry_forward(actor: Actor, approved: Sequence[Proposal]) -> None:
    """Propose each approved edit for the version scheduled after it, which would otherwise undo it."""
    edits = {each.entry_id: each for each in approved if each.base_id and not each.retires}
    with seeing_all(actor) as system:
        published = Publication.objects.filter(revision__in=[each.head_id for each in edits.values()])
        ends = set(published.exclude(ends_at=None).values_list("entry", "ends_at"))
        for scheduled in queries.unended(system, timezone.now()).filter(entry__in=[id_ for id_, _ in ends]):
            edit = edits[scheduled.entry_id]
            if (scheduled.entry_id, scheduled.starts_at) in ends and (content := _with_edit(scheduled, edit)):
                reason = (
                    f"Version {scheduled.revision.number} is scheduled, and would undo version "
                    f"{edit.head.number}. This has the changes of both."
                )
                propose(system, content, reason=reason, rebased=True)


def _with_edit(scheduled: Publication, edit: Proposal) -> Content | None:
    """None if it has the edit already, or says something else in the same fields."""
    assert edit.base is not None
    own = scheduled.content.model_copy(update={"owner": None})
    with suppress(ConflictError):
        upkeep = {name: getattr(edit.base.content, name) for name in UPKEEP}
        merged = valid_rebase(edit.base.content, own, edit.head.content.model_copy(update=upkeep))
        return merged if merged != own else None
    return None


@transaction.atomic
def comment(actor: Actor, proposal_id: UUID, text: str) -> Comment:
    actor.require_proposer()
    if not text.strip():
        raise InvalidError("A comment cannot be empty.")
    lock_knowledge(actor)  # or it could land just after its entry was erased
    proposal = queries.proposal_with_id(actor, proposal_id)
    audit.record(actor, "proposal.commented", proposal=proposal)
    return Comment.objects.create(
        workspace=actor.workspace, proposal=proposal, author=actor.person, agent=actor.agent, text=text
    )


@transaction.atomic
def withdraw(actor: Actor, proposal_id: UUID) -> Proposal:
    actor.require_proposer()
    proposal = open_proposal(actor, proposal_id)
    withdraw_all(actor, [proposal])
    with seeing_all(actor):
        signals.declined.send(Proposal, actor=actor, entries=[proposal.entry])
    return proposal


@transaction.atomic
def withdraw_all(actor: Actor, proposals: Sequence[Proposal]) -> None:
    """For open proposals that were read under `lock_knowledge`."""
    actor.require_proposer()
    if not actor.is_admin:
        for proposal in proposals:
            _require_author(actor, proposal)
    close(proposals, Proposal.State.WITHDRAWN)
    audit.record_all(audit.event(actor, "proposal.withdrawn", proposal=proposal) for proposal in proposals)


def open_proposal(actor: Actor, proposal_id: UUID, revision: int | None = None) -> Proposal:
    """The proposal under the workspace's lock, if it is open and `revision` is still its head."""
    lock_knowledge(actor)
    proposal = queries.proposal_with_id(actor, proposal_id)
    if not proposal.is_open:
        raise ConflictError(f"This proposal was already {proposal.state}.")
    if revision is not None and revision != proposal.head.number:
        raise ConflictError(
            f"The proposal is at revision {proposal.head.number}, not {revision}. Read it again."
        )
    return proposal


def close(proposals: Sequence[Proposal], state: Proposal.State) -> None:
    now = timezone.now()
    Proposal.objects.filter(id__in=[proposal.id for proposal in proposals]).update(state=state, closed_at=now)
    for proposal in proposals:
        proposal.state, proposal.closed_at = state, now


def _require_base(builder: RevisionBuilder, content: Content, base: int) -> None:
    entry, replaced = builder.entries[content.key], builder.replaced_by(content)
    if replaced is None:
        if not builder.timeline.of(entry) and entry.publications.exists():
            raise ConflictError(
                f"{entry.key} was retired while you edited version {base}. To bring it back, leave out base."
            )
    elif replaced.revision.number != base:
        raise ConflictError(
            f"Version {replaced.revision.number} was approved while you edited version {base}."
        )
    elif undone := undone_upkeep(replaced, content):
        raise ConflictError(
            f"{entry.key} was renewed or transferred, and this would put back its earlier "
            f"{' and '.join(undone)}. Read it again, or leave out base if that is meant."
        )


def _require_scheduled_changes(builder: RevisionBuilder, content: Content) -> None:
    """An edit of today's version, dated after a scheduled one, must not undo that one unawares."""
    replaced, standing = builder.replaced_by(content), builder.timeline.of(builder.entries[content.key])
    if replaced is None or replaced is standing[0]:
        return
    merged, _ = rebase(standing[0].content, content, replaced.content)
    if undone := [name for name, value in content if value != getattr(merged, name) and name not in UPKEEP]:
        number = replaced.revision.number
        raise ConflictError(
            f"Version {number} is scheduled, and this would undo its change to {' and '.join(undone)}. "
            f"Include that change, or pass {number} as base if this is meant."
        )


def _require_author(actor: Actor, proposal: Proposal) -> None:
    if proposal.author != actor.person or (actor.agent and actor.agent != proposal.head.agent):
        raise ForbiddenError("Only the proposal's author can do this.")


def _save(builder: RevisionBuilder, proposals: list[Proposal]) -> None:
    builder.save()
    Proposal.objects.bulk_create(proposals, batch_size=2000)
    wrote_rows(len(proposals), Entry, Revision, Reference, Proposal)
    audit.record_all(audit.event(builder.actor, "proposal.made", proposal=each) for each in proposals)
