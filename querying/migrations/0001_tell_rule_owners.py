"""Required filters were only looked for, and are now applied. Their owners, and those of metrics, are told."""

from typing import Any

from django.db import migrations
from django.db.models import Q
from django.utils import timezone

_TO_RULE_OWNER = (
    "Since the upgrade, this rule is put into every query of its table, whatever its severity. While it is "
    "expired or broken, those queries are refused. Renew it if that is right."
)
_TO_METRIC_OWNER = (
    "Since the upgrade, required filters are put into its SQL: {}. That can change its figures. "
    "Renew it if they are right."
)


def tell_owners(apps: Any, editor: Any) -> None:
    setting = "SELECT set_config('groundbook.workspace', %s, true), set_config('groundbook.system', %s, true)"
    for workspace_id in apps.get_model("governance", "Workspace").objects.values_list("id", flat=True):
        editor.execute(setting, [str(workspace_id), "on"])
        _tell_in(apps, workspace_id)
    editor.execute(setting, ["", ""])


def _tell_in(apps: Any, workspace_id: Any) -> None:
    alert, publication, reference = (
        apps.get_model("governance", name) for name in ("Alert", "Publication", "Reference")
    )
    unended = publication.objects.filter(
        Q(ends_at=None) | Q(ends_at__gt=timezone.now()), workspace=workspace_id
    )
    filters = Q(revision__payload__required_filter__gt="") | Q(revision__payload__check="required-filter")
    metrics = reference.objects.filter(revision__in=unended.filter(entry__kind="metric").values("revision"))
    messages, reached = {}, dict[str, set[str]]()
    for rule in unended.filter(filters).select_related("entry", "revision"):
        messages[rule.entry.key] = _TO_RULE_OWNER
        reads = reference.objects.filter(revision=rule.revision_id, relation="reads", column="")
        readers = Q(pk__in=[])
        for each in reads:
            if each.table.casefold() in rule.revision.payload["table"].casefold():
                readers |= Q(
                    source=each.source_id, database=each.database, schema=each.schema, table=each.table
                )
        while keys := {
            key
            for key in metrics.filter(readers).values_list("revision__entry__key", flat=True)
            if rule.entry.key not in reached.get(key, ())
        }:
            reached |= {key: {*reached.get(key, ()), rule.entry.key} for key in keys}
            readers = Q(relation="builds_on", key__in=keys)
    messages |= {key: _TO_METRIC_OWNER.format(", ".join(sorted(rules))) for key, rules in reached.items()}
    told = {
        each.entry_id: each
        for each in unended.filter(entry__key__in=messages).select_related("entry", "revision")
    }
    alert.objects.bulk_create(
        alert(
            workspace_id=workspace_id,
            entry_id=entry_id,
            reason="rule-changed",
            message=messages[each.entry.key],
            source_ids=each.revision.source_ids,
        )
        for entry_id, each in told.items()
    )


class Migration(migrations.Migration):
    dependencies = [("governance", "0012_rule_changed")]

    operations = [migrations.RunPython(tell_owners, migrations.RunPython.noop)]
