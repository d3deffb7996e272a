"""What a schema does not say about its fields: their labels, their order and what to suggest in them."""

from governance.entries.kinds import FieldGroup, field_group, kind_named

_UPKEEP = (
    field_group("Owner", "owner key"),
    field_group(
        "Dates and ranking", "valid_from expires_at review_by review_days importance pinned", folded=True
    ),
)

_LABELS = {
    "body": "Description",
    "sql": "SQL",
    "valid_from": "Served from",
    "expires_at": "Expires on",
    "review_by": "Next review",
    "review_days": "Days between reviews",
}
HINTS = {
    "key": "How agents and formulas refer to it. It never changes.",
    "owner": "Who approves changes, and is told when it breaks.",
    "source": "",
    "avoid": "The wrong column, or the wrong join, as in orders.id = refunds.id.",
    "review_days": "In place of the workspace's cadence.",
}

# What a field suggests, and the fields that hold the source and the table to look in.
PICKERS = {
    **dict.fromkeys(["table", "replaced_by"], ("table", "source", "")),
    **dict.fromkeys(
        ["column", "time_column", "balance_per", "required_group_by", "join_columns"],
        ("column", "source", "table"),
    ),
    **dict.fromkeys(["corrects", "explains", "base_metric", "conversion_metric"], ("entry", "", "")),
    "applies_to": ("belonging", "source", "table"),
    "except_teams": ("team", "", ""),
    "to_table": ("table", "to_source", ""),
    "to_columns": ("column", "to_source", "to_table"),
}


def groups_of(kind: str) -> list[FieldGroup]:
    """Every field of the schema but `kind`, once. Those that no group names come last, under More."""
    names = [name for name in kind_named(kind).schema.model_fields if name != "kind"]
    listed = (*kind_named(kind).field_groups, *_UPKEEP)
    placed = {name for group in listed for name in group.fields}
    rest = tuple(name for name in names if name not in placed)
    return [*listed, *([FieldGroup("More", rest)] if rest else [])]


def label_of(kind: str, field: str) -> str:
    label = kind_named(kind).field_labels.get(field) or _LABELS.get(field)
    return label or field.replace("_", " ").capitalize()
