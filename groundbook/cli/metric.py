from typing import Any, get_args

import click

from groundbook.cli.base import json_option, open_workspace, user_option, workspace_option
from knowledge.compiler.request import RequestGrain, typed_list
from querying.metrics import MetricRunRequest, query_metrics


@click.command()
@click.argument("metrics", nargs=-1)
@click.option(
    "--by", "group_by", multiple=True, metavar="NAME", help="Group by this dimension, or table.column."
)
@click.option("--segment", "segments", multiple=True, metavar="KEY", help="Count only this segment's rows.")
@click.option("--grain", type=click.Choice(get_args(RequestGrain)), help="Give one row for each such period.")
@click.option("--start", metavar="DATE", help="The first day counted.")
@click.option("--end", metavar="DATE", help="The last day counted.")
@click.option(
    "--compare",
    metavar="SPAN",
    help="Add each metric as it was before, such as '1 year' or 'previous period'.",
)
@click.option("--source", help="With no metric, the source whose groups' values to list.")
@click.option(
    "--where",
    nargs=3,
    multiple=True,
    metavar="COLUMN OPERATOR VALUE",
    help="Such as `customers.country in USA,UK`, or `customers.country is null`.",
)
@click.option(
    "--share", "share_of_total", multiple=True, metavar="METRIC", help="Add its share of all groups."
)
@click.option(
    "--having",
    nargs=3,
    multiple=True,
    metavar="METRIC OPERATOR VALUE",
    help="Such as `revenue '<' 1000`, or `revenue '<' target`.",
)
@click.option(
    "--order-by", multiple=True, metavar="NAME", help="A metric or group, with - in front for descending."
)
@click.option("--limit", type=int, help="Give at most this many rows.")
@click.option("--join", "joins", multiple=True, help="A join to take where there is a choice.")
@click.option("--waive", multiple=True, metavar="RULE", help="Go without this rule. It is audited.")
@click.option("--as-of", metavar="TIME", help="Use the definitions that were in force then.")
@click.option("--environment", help="Read this environment of the source, not production.")
@workspace_option
@user_option
@json_option
def metric(
    where: tuple[tuple[str, str, str], ...],
    having: tuple[tuple[str, str, str], ...],
    workspace: str | None,
    user: str | None,
    as_json: bool,
    **asked: Any,
) -> None:
    """Print the SQL for approved metrics. With none, print the SQL that lists the values of the groups.

    Citations and warnings go to standard error.
    """
    if not (asked["metrics"] or asked["group_by"]):
        raise click.UsageError("Name a metric, or give --by to list a group's values.")
    with open_workspace(workspace, user) as actor:
        asked["filters"] = [_filter(*words) for words in where]
        asked["having"] = [{"metric": key, "operator": sign, "value": value} for key, sign, value in having]
        compiled = query_metrics(actor, MetricRunRequest.model_validate(asked))
    if as_json:
        click.echo(compiled.model_dump_json(indent=2))
        return
    click.echo(compiled.sql)
    if compiled.environment:
        click.echo(f"Environment: {compiled.environment}", err=True)
    for each in compiled.definitions:
        citation = f"{each.key} v{each.version} ({each.basis}), approved by {each.approved_by}"
        click.echo(", ".join(filter(None, (citation, each.divergence))), err=True)
    for each_period in compiled.partial_periods:
        extent = "is not over" if asked["grain"] == "hour" else f"has only {each_period.days}"
        click.echo(f"Partial: the period of {each_period.period} {extent}.", err=True)
    for word, rules in (("Applied", compiled.applied), ("Waived", compiled.waived)):
        for rule in rules:
            click.echo(
                ", ".join(filter(None, (f"{word}: {rule.key} v{rule.version}", rule.divergence))), err=True
            )
    for warning in compiled.warnings:
        click.echo(f"Warning: {warning}", err=True)


def _filter(column: str, operator: str, value: str) -> dict[str, Any]:
    operator = operator.lower()
    if operator in ("is", "is not"):
        return {"column": column, "operator": f"{operator} {value.lower()}"}
    values = typed_list(value) if operator in ("in", "not in") else value
    return {"column": column, "operator": operator, "value": values}
