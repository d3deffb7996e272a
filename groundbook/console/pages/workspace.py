"""A workspace's calendar, review rules and webhook."""

import calendar
from zoneinfo import available_timezones

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.views.decorators.debug import sensitive_post_parameters

from governance import actions
from governance.actions import WorkspaceSettings
from governance.entries.kinds import all_kinds
from governance.models import Role, Webhook
from governance.review.authority import policy_shortfalls
from governance.review.roster import Roster
from groundbook.console.forms import MergingForm, choices_of, set_choices, validated
from groundbook.console.navigation import NavItem, Section
from groundbook.console.views import ConsoleRequest, action, page, refusals_on, render, show_secret
from querying.severities import rule_severities, set_error_rules


class WorkspaceForm(MergingForm):
    time_zone = forms.ChoiceField(
        choices=lambda: choices_of(sorted(available_timezones())), help_text="Metrics count their days in it."
    )
    week_start = forms.TypedChoiceField(
        label="Weeks start on", choices=list(enumerate(calendar.day_name, start=1)), coerce=int
    )
    fiscal_year_start = forms.TypedChoiceField(
        label="The fiscal year starts in", choices=list(enumerate(calendar.month_name))[1:], coerce=int
    )
    review_days = forms.IntegerField(
        label="Days between reviews",
        help_text="Unless an entry, or its kind under Review rules, says otherwise.",
    )
    receipt_days = forms.IntegerField(label="Days to keep receipts")
    memory_enabled = forms.BooleanField(label="Agents may keep unreviewed memories", required=False)


class WebhookForm(forms.Form):
    url = forms.CharField(
        label="Post digests to",
        max_length=2_000,
        widget=forms.TextInput({"autocomplete": "off"}),
        help_text="A webhook of Slack or of a Teams workflow, or any address that takes Slack's JSON.",
    )


class PolicyForm(MergingForm):
    reserved_for = forms.ChoiceField(label="Approved by", required=False)
    approvals = forms.TypedChoiceField(choices=[(1, "One"), (2, "Two")], coerce=int)
    review_days = forms.IntegerField(
        label="Days between reviews", required=False, min_value=1, max_value=3650
    )


@sensitive_post_parameters("url")
@page(Role.ADMIN)
def workspace(request: ConsoleRequest) -> HttpResponse:
    actor, for_webhook = request.actor, "url" in request.POST
    now = WorkspaceSettings.model_validate(actor.workspace).model_dump()
    form = WorkspaceForm(None if for_webhook else request.POST or None, now)
    webhook_form = WebhookForm(request.POST if for_webhook else None)
    if form.is_valid() and (settings := validated(form, WorkspaceSettings, form.merged())):
        impact = actions.calendar_impact(actor, settings)
        changes = " and ".join(impact.changes)
        if impact.affected and request.POST.get("confirmed") != changes:
            shown = {"title": "Change the calendar?", "form": form, "impact": impact, "changes": changes}
            return render(request, "console/settings/calendar.html", shown)
        actions.configure_workspace(actor, settings)
        messages.success(request, "Saved.")
        return redirect("console:workspace")
    if webhook_form.is_valid():
        with refusals_on(webhook_form):
            return show_secret(
                request,
                actions.set_webhook(actor, webhook_form.cleaned_data["url"]),
                title="The webhook's signing secret",
                about="Every digest is signed with it. Slack and Teams do not need it. It is shown only now.",
                back_to="workspace",
            )
    webhook = Webhook.objects.filter(workspace=actor.workspace).first()
    context = {"title": "Workspace", "form": form, "webhook_form": webhook_form, "webhook": webhook}
    return render(request, "console/settings/workspace.html", context)


@action(Role.ADMIN)
def remove_webhook(request: ConsoleRequest) -> HttpResponse:
    actions.remove_webhook(request.actor)
    messages.success(request, "Digests are no longer posted.")
    return redirect("console:workspace")


@page(Role.ADMIN)
def review_rules(request: ConsoleRequest) -> HttpResponse:
    roster = Roster(request.actor.workspace)
    by_kind = {kind.name: _policy_form(request, roster, kind.name) for kind in all_kinds()}
    if all(form.is_valid() for form in by_kind.values()):
        for kind, form in by_kind.items():
            if form.merged() != form.current:
                actions.set_kind_policy(request.actor, kind, **form.merged())
        messages.success(request, "Saved. A new cadence applies from each entry's next approval or renewal.")
        return redirect("console:review-rules")
    rules = [(kind, form, policy_shortfalls(roster, kind)) for kind, form in by_kind.items()]
    return render(request, "console/settings/review_rules.html", {"title": "Review rules", "rules": rules})


@page(Role.ADMIN)
def sql_rules(request: ConsoleRequest) -> HttpResponse:
    if request.method == "POST":
        set_error_rules(request.actor, request.POST.getlist("errors"))
        messages.success(request, "Saved.")
        return redirect("console:sql-rules")
    context = {"title": "SQL check", "rules": rule_severities(request.actor)}
    return render(request, "console/settings/sql_rules.html", context)


def _policy_form(request: ConsoleRequest, roster: Roster, kind: str) -> PolicyForm:
    policy = roster.policy(kind)
    team = roster.teams[policy.reserved_for_id].name if policy.reserved_for_id else ""
    initial = {"reserved_for": team, "approvals": policy.approvals, "review_days": policy.review_days}
    form = PolicyForm(request.POST or None, initial, prefix=kind)
    set_choices(
        form,
        "reserved_for",
        choices_of(sorted(each.name for each in roster.teams.values()), "Each entry's owner"),
    )
    form.fields["review_days"].widget.attrs["placeholder"] = (
        f"{roster.workspace.review_days}, as the workspace"
    )
    return form


navigation = [
    NavItem("Workspace", "workspace", section=Section.SETTINGS, order=0, role=Role.ADMIN),
    NavItem("Review rules", "review-rules", section=Section.SETTINGS, order=40, role=Role.ADMIN),
    NavItem("SQL check", "sql-rules", section=Section.SETTINGS, order=45, role=Role.ADMIN),
]
urlpatterns = [
    path("settings/workspace/", workspace, name="workspace"),
    path("settings/workspace/webhook/remove/", remove_webhook, name="remove-webhook"),
    path("settings/review-rules/", review_rules, name="review-rules"),
    path("settings/sql-check/", sql_rules, name="sql-rules"),
]
