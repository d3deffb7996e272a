from typing import TextIO
from uuid import UUID

import click

from common.limits import MAX_SQL
from groundbook.cli.base import json_option, open_workspace, user_option, workspace_option
from querying.check import check_sql
from querying.schemas import CheckRequest, SqlFinding


@click.command()
@click.argument("sql", required=False)
@click.option("--source", required=True, help="The warehouse that the query is for.")
@click.option(
    "--file", type=click.File(encoding="utf-8-sig", errors="replace"), help="Read it from here; - is stdin."
)
@click.option("--metric", "metrics", multiple=True, help="A metric that it means to compute. Repeatable.")
@click.option("--waive", multiple=True, metavar="RULE", help="Go without this rule. It is audited.")
@click.option("--receipt", type=click.UUID, help="Keep the query with this context's receipt.")
@click.option("--environment", help="Read this environment of the source, not production.")
@workspace_option
@user_option
@json_option
def check(
    sql: str | None,
    source: str,
    file: TextIO | None,
    metrics: tuple[str, ...],
    waive: tuple[str, ...],
    receipt: UUID | None,
    environment: str | None,
    workspace: str | None,
    user: str | None,
    as_json: bool,
) -> None:
    """Check a query without running it. Exits with 1 if it has an error."""
    if (sql is None) == (file is None):
        raise click.UsageError("Give the query as an argument, or with --file.")
    text = file.read(MAX_SQL + 1) if file else sql or ""
    request = CheckRequest(
        source=source,
        sql=text,
        metrics=list(metrics),
        waive=list(waive),
        receipt=receipt,
        environment=environment,
    )
    with open_workspace(workspace, user) as actor:
        result = check_sql(actor, request)
    if as_json:
        click.echo(result.model_dump_json(indent=2))
    else:
        if environment:
            click.echo(f"Environment: {environment}")
        for finding in result.findings:
            click.echo(_describe(finding, text))
        for rule in result.waived:
            click.echo(f"Waived: {rule.key} v{rule.version}")
        for line in (f"{each.key}: {each.divergence}" for each in result.definitions if each.divergence):
            click.echo(line)
        if result.applied:
            click.echo(f"With {' and '.join(rule.key for rule in result.applied)} applied:")
        if result.sql and (result.applied or result.definitions or environment):
            click.echo(result.sql)
        errors = sum(finding.severity == "error" for finding in result.findings)
        more = f", and {result.omitted} more not shown" if result.omitted else ""
        click.echo(f"Errors: {errors}. Warnings: {len(result.findings) - errors}{more}.")
    if not result.ok:
        raise click.exceptions.Exit(1)


def _describe(finding: SqlFinding, sql: str) -> str:
    severity = click.style(finding.severity, fg="red" if finding.severity == "error" else "yellow", bold=True)
    heading = f"{severity} [{finding.rule}] {finding.message}"
    if not (at := finding.position):
        return heading
    line, skipped = sql.split("\n")[at.line - 1].replace("\t", " "), max(0, at.column - 60)
    shown, margin = line[skipped : skipped + 110].rstrip(), f"  {at.line}:{at.column} | "
    offset = at.column - 1 - skipped
    marks = "^" * min(at.end - at.start, len(shown) - offset)
    return f"{heading}\n{margin}{shown}\n{' ' * (len(margin) + offset)}{marks}"
