"""A check as a comment on a pull request.

All that others wrote is in code spans, where it can be no link, mention, markup or command.
"""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import accumulate

from django.template.defaultfilters import pluralize
from django.utils.text import Truncator

from interchange.checking.result import ChangeCheck, Harm, MetricFigures
from querying.preview import Figure
from sql_analysis.markdown import code_span

MAX_SECTION = 6_000  # characters, since GitHub takes a comment of 65,536
MAX_TEXT = 400

_HEADINGS: dict[Harm, str] = {
    "refused": "The import would be refused",
    "definition": "Definitions that do not compile",
    "entry": "Entries that would break",
    "test-question": "Test questions that would break",
    "conflict": "Conflicts with edits in Groundbook",
    "mark": "Sensitive marks that would be lost",
}


def as_markdown(check: ChangeCheck) -> str:
    count = len(check.regressions)
    verdict = (
        f"this change has {count:,} problem{pluralize(count)}" if count else "this change breaks nothing"
    )
    parts = [f"## Groundbook: {verdict}"]
    for harm, heading in _HEADINGS.items():
        found = (each for each in check.regressions if each.harm == harm)
        parts += _section(heading, [f"- {_line(each.name, each.owner, each.reason)}" for each in found])
    changes = (
        f"- {item.outcome.capitalize()}: {_line(item.key or item.where, item.owner, item.detail)}"
        for item in check.items
    )
    parts += _section("Changes", list(changes))
    if check.figures:
        where = _text(check.environment or "")
        header = (
            f"| Metric | Owner | Production | Before, in {where} | After, in {where} |\n|---|---|--:|--:|--:|"
        )
        parts += _section("Numbers", [header, *map(_row, check.figures)])
    parts += _section("Notes", [*_remarks(check), *(f"- {_text(note)}" for note in check.notes)])
    return "\n\n".join(parts)


def _section(heading: str, lines: Sequence[str]) -> list[str]:
    shown = lines[: bisect(list(accumulate(len(line) + 1 for line in lines)), MAX_SECTION)]
    more = [f"And {len(lines) - len(shown):,} more."] if lines[len(shown) :] else []
    return [f"### {heading}", "\n".join(shown), *more] if lines else []


def _line(name: str, owner: str | None, reason: str) -> str:
    who = _text(name) + (f" (owner: {_text(owner)})" if owner else "")
    return ": ".join(filter(None, (who, _text(reason))))


def _row(figures: MetricFigures) -> str:
    numbers = map(_number, (figures.production, figures.before, figures.after))
    cells = (_text(figures.key), _text(figures.owner or ""), *numbers)
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _number(figure: Figure | None) -> str:
    if figure is None:
        return "new"
    if figure.error:
        return "not run"
    if figure.groups:
        return _text("; ".join(f"{group}: {_digits(value)}" for group, value in figure.groups.items()))
    return _text(figure.total) if isinstance(figure.total, str) else _digits(figure.total)


def _digits(value: float | None) -> str:
    return "none" if value is None else f"{value:,.15g}"


def _remarks(check: ChangeCheck) -> Iterator[str]:
    for each in check.figures:
        for when, figure in (
            ("in production", each.production),
            ("before", each.before),
            ("after", each.after),
        ):
            if figure and figure.error:
                yield f"- {_text(each.key)} was not run {when}: {_text(figure.error)}"
            for rule in figure.waived if figure else ():
                yield f"- {_text(each.key)} {when} is about the rows that {_text(rule.key)} leaves out."


def _text(text: str) -> str:
    plain = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    return code_span(Truncator(plain).chars(MAX_TEXT)) if plain else ""
