"""The console's small components. Larger ones are templates in console/parts/."""

import json
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from django import template
from django.utils import timezone
from django.utils.dateformat import format as format_date
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.text import Truncator, capfirst
from django.utils.timesince import timesince, timeuntil

from governance.entries.kinds import kind_named
from groundbook.console import markup

register = template.Library()

_TONES = {
    "good": "live approved ok reviewed",
    "warn": "overdue expiring changes-requested weak warning schema-changed recheck ownerless overridden "
    "calendar-changed rule-changed",
    "bad": "broken expired rejected error failed no_context",
    "info": "pending scheduled",
}
_TONE_OF = {state: tone for tone, states in _TONES.items() for state in states.split()}


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html('<span class="material-symbols-outlined" aria-hidden="true">{}</span>', name)


@register.simple_tag
def kind_icon(kind: str) -> SafeString:
    return format_html(
        '<span class="kind kind-{}" role="img" title="{label}" aria-label="{label}">{}</span>',
        kind,
        icon(kind_named(kind).icon),
        label=kind_label(kind),
    )


@register.filter
def preview_template(kind: str) -> str:
    return kind_named(kind).preview_template


@register.filter
def kind_label(kind: str) -> str:
    return kind_named(kind).label


@register.simple_tag
def badge(state: str, tone: str = "") -> SafeString:
    """A state as a pill. Known states choose their own tone: good, warn, bad or info."""
    return format_html('<span class="badge {}">{}</span>', tone or _TONE_OF.get(state, ""), in_words(state))


@register.filter
def in_words(slug: str) -> str:
    return "OK" if slug == "ok" else str(capfirst(str(slug).replace("-", " ").replace("_", " ")))


@register.filter
def markdown(text: str) -> SafeString:
    return format_html('<div class="markdown">{}</div>', markup.from_markdown(text))


@register.filter
def markdown_in_full(text: str) -> SafeString:
    """For what a reviewer approves, of which rendering must hide nothing."""
    unseen = "\n".join(markup.unseen_lines(text))
    shown = (
        '{}<div class="stack tight"><p class="fine">Formatting hides part of this, such as the address '
        'of a link. Agents read:</p><pre class="code">{}</pre></div>'
    )
    return format_html(shown, markdown(text), unseen) if unseen else markdown(text)


@register.filter
def excerpt(text: str, length: int = 160) -> str:
    return Truncator(markup.plain_text(text[: 2 * length])).chars(length)


@register.filter
def sql(text: str) -> SafeString:
    return format_html('<pre class="code" tabindex="0"><code>{}</code></pre>', markup.highlighted(text))


@register.filter
def inline_sql(text: str) -> SafeString:
    return format_html("<code>{}</code>", markup.highlighted(text))


@register.filter
def when(moment: datetime | None) -> str:
    """Near moments as a distance and others as a date, with the exact time on hover."""
    if moment is None:
        return ""
    local, age = timezone.localtime(moment), timezone.now() - moment
    if abs(age) < timedelta(minutes=1):
        words = "just now"
    elif abs(age) > timedelta(days=7):
        words = format_date(local, "j M Y")
    else:
        words = f"{timesince(moment, depth=1)} ago" if age.days >= 0 else f"in {timeuntil(moment, depth=1)}"
    exact = format_date(local, "j M Y, H:i e")
    return format_html('<time datetime="{}" title="{}">{}</time>', local.isoformat(), exact, words)


@register.simple_tag
def line_chart(
    labels: Sequence[Any], series: Mapping[str, Sequence[Any]], description: str, bars: bool = False
) -> SafeString:
    """One line, or set of bars, for each named series of numbers; None leaves a gap."""
    data = json.dumps(
        {"labels": [str(label) for label in labels], "series": series, "bars": bars}, default=float
    )
    return format_html(
        '<div class="line-chart"><canvas role="img" aria-label="{}" data-lines="{}"></canvas></div>',
        description,
        data,
    )
