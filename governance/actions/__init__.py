from governance.actions.approving import (
    approve,
    approve_batch,
    import_reviewed,
    obstacle_to_approval,
    reject,
    reject_batch,
    request_changes,
)
from governance.actions.attributes import accept_claims, change_attributes, set_attributes
from governance.actions.erasing import erase
from governance.actions.identities import link_identity, unlink_identities
from governance.actions.lifecycle import (
    flag_for_review,
    mark_missing,
    renew,
    renewed_expiry,
    retire,
    transfer,
)
from governance.actions.people import (
    add_member,
    add_workspace,
    delete_team,
    end_joining_links,
    remove_member,
    save_team,
    set_own_email,
    set_password,
)
from governance.actions.policies import (
    add_source,
    restrict_source,
    set_kind_policy,
)
from governance.actions.proposing import (
    comment,
    propose,
    propose_batch,
    revert,
    revise,
    withdraw,
    withdraw_all,
)
from governance.actions.settings import (
    CalendarImpact,
    WorkspaceSettings,
    calendar_impact,
    configure_workspace,
)
from governance.actions.tokens import authenticate, authenticate_by_id, issue_token, revoke_token
from governance.actions.webhooks import remove_webhook, set_webhook

__all__ = [
    "CalendarImpact",
    "WorkspaceSettings",
    "accept_claims",
    "add_member",
    "add_source",
    "add_workspace",
    "approve",
    "approve_batch",
    "authenticate",
    "authenticate_by_id",
    "calendar_impact",
    "change_attributes",
    "comment",
    "configure_workspace",
    "delete_team",
    "end_joining_links",
    "erase",
    "flag_for_review",
    "import_reviewed",
    "issue_token",
    "link_identity",
    "mark_missing",
    "obstacle_to_approval",
    "propose",
    "propose_batch",
    "reject",
    "reject_batch",
    "remove_member",
    "remove_webhook",
    "renew",
    "renewed_expiry",
    "request_changes",
    "restrict_source",
    "retire",
    "revert",
    "revise",
    "revoke_token",
    "save_team",
    "set_attributes",
    "set_kind_policy",
    "set_own_email",
    "set_password",
    "set_webhook",
    "transfer",
    "unlink_identities",
    "withdraw",
    "withdraw_all",
]
