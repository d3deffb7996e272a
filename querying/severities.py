"""Which of the SQL check's warnings a workspace treats as errors."""

from collections.abc import Collection

from django.db import transaction
from pydantic import BaseModel

from common.errors import InvalidError
from governance import audit
from governance.access import Actor
from governance.models import Role, Workspace
from sql_analysis import nearest_names
from sql_analysis.lookup import did_you_mean
from sql_analysis.resolution import Severity
from sql_check.severities import RAISABLE


class RuleSeverity(BaseModel):
    rule: str
    severity: Severity
    description: str


def rule_severities(actor: Actor) -> list[RuleSeverity]:
    errors = actor.workspace.error_rules
    return [
        RuleSeverity(rule=rule, severity="error" if rule in errors else "warning", description=description)
        for rule, description in RAISABLE.items()
    ]


@transaction.atomic
def set_error_rules(actor: Actor, rules: Collection[str]) -> None:
    """The others go back to being warnings."""
    actor.require(Role.ADMIN)
    for rule in rules:
        if rule not in RAISABLE:
            raise InvalidError(f"No warning is called {rule!r}.{did_you_mean(nearest_names(rule, RAISABLE))}")
    workspace = actor.workspace
    former, workspace.error_rules = workspace.error_rules, sorted(set(rules))
    Workspace.objects.filter(id=workspace.id).update(error_rules=workspace.error_rules)
    audit.record(actor, "workspace.error-rules-set", rules=workspace.error_rules, former_rules=former)
