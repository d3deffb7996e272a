"""A member's tokens. Admins see everyone's."""

from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.utils import timezone

from governance import actions, queries
from groundbook.console.forms import DayField, start_of
from groundbook.console.navigation import NavItem, Section
from groundbook.console.views import ConsoleRequest, action, page, paginate, refusals_on, render, show_secret


class TokenForm(forms.Form):
    agent = forms.CharField(
        label="For the agent",
        required=False,
        help_text="An agent reads as you and may propose, but never approves. Empty makes a personal token.",
    )
    workflow = forms.CharField(required=False, help_text="Agents in one workflow can share memories.")
    expires_on = DayField(required=False)
    read_only = forms.BooleanField(label="It may only read", required=False)
    shared = forms.BooleanField(label="It may serve other members", required=False)


@page()
def tokens(request: ConsoleRequest) -> HttpResponse:
    form = TokenForm(request.POST or None)
    if not request.actor.is_admin:
        del form.fields["shared"]
    if form.is_valid():
        options = dict(form.cleaned_data)
        day = options.pop("expires_on")
        with refusals_on(form):
            _, text = actions.issue_token(
                request.actor, request.member.name, expires_at=day and start_of(day), **options
            )
            about = "Copy it now. Groundbook keeps only a hash, so it cannot be shown again."
            return show_secret(request, text, title="Your new token", about=about, back_to="tokens")
    rows = paginate(request, queries.tokens(request.actor))
    context = {"title": "Tokens", "form": form, "rows": rows, "now": timezone.now()}
    return render(request, "console/settings/tokens.html", context)


@action()
def revoke(request: ConsoleRequest, token_id: UUID) -> HttpResponse:
    actions.revoke_token(request.actor, token_id)
    messages.success(request, "The token no longer works.")
    return redirect("console:tokens")


navigation = [NavItem("Tokens", "tokens", section=Section.SETTINGS, order=50)]
urlpatterns = [
    path("settings/tokens/", tokens, name="tokens"),
    path("settings/tokens/<uuid:token_id>/revoke/", revoke, name="revoke-token"),
]
