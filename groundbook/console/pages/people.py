"""Members and teams."""

from django import forms
from django.contrib import messages
from django.contrib.auth.forms import UsernameField
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path

from common.errors import ConflictError, InvalidError
from governance import actions, queries
from governance.models import Member, Role, Team
from groundbook.console import signup_links
from groundbook.console.forms import MergingForm, set_choices
from groundbook.console.navigation import NavItem, Section
from groundbook.console.views import (
    ConsoleRequest,
    action,
    back,
    page,
    paginate,
    refusals_on,
    render,
    show_secret,
)


class MemberForm(forms.Form):
    username = UsernameField(max_length=150)
    email = forms.EmailField(label="E-mail", required=False, help_text="For digests and single sign-on.")
    role = forms.ChoiceField(
        choices=Role.choices,
        initial=Role.EDITOR,
        help_text="Viewers read. Editors propose, and approve what they own. "
        "Reviewers also approve what is new or unowned. Admins also change settings.",
    )


class TeamForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="A team can own entries, and be given a source.")


class SeatsForm(MergingForm):
    members = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)

    def __init__(self, request: ConsoleRequest, team: Team) -> None:
        data = request.POST if request.method == "POST" else None
        super().__init__(data, {"members": [member.name for member in team.members.all()]})
        everyone = queries.members(request.actor)
        set_choices(self, "members", [(each.name, f"{each.name} ({each.role})") for each in everyone])


@page(Role.ADMIN)
def members(request: ConsoleRequest) -> HttpResponse:
    actor, form = request.actor, MemberForm(request.POST or None)
    if form.is_valid():
        given = form.cleaned_data
        with refusals_on(form):
            if queries.members(actor).filter(user__username__iexact=given["username"]).exists():
                raise ConflictError(f"{given['username']} is a member already.")
            added = actions.add_member(actor, given["username"], Role(given["role"]), email=given["email"])
            if signup_links.can_be_invited(added):
                return _invitation(request, added)
            messages.success(request, f"{added.name} is added, and signs in as before.")
            return redirect("console:members")
    rows = paginate(request, queries.members(actor).prefetch_related("teams", "user__memberships"))
    context = {
        "title": "Members",
        "form": form,
        "rows": rows,
        "members": [
            (each, sorted(each.attributes.items()), signup_links.can_be_invited(each)) for each in rows
        ],
        "roles": Role.choices,
    }
    return render(request, "console/settings/members.html", context)


@action(Role.ADMIN)
def change_member(request: ConsoleRequest, username: str) -> HttpResponse:
    actor, role = request.actor, request.POST.get("role", "")
    member = queries.member_named(actor, username)
    if "remove" in request.POST:
        actions.remove_member(actor, username)
        messages.success(request, f"{username} is removed, and their tokens no longer work.")
    elif "invite" in request.POST:
        return _invitation(request, member)
    elif "revoke" in request.POST:
        actions.end_joining_links(actor, username)
        messages.success(request, f"No link that was made for {username} works any more.")
    elif "address" in request.POST:
        if not (email := request.POST.get("email", "").strip()):
            raise InvalidError("Type the new address.")
        actions.add_member(actor, username, Role(member.role), email=email)
        messages.success(request, f"The address of {username} is now {email}.")
    elif role in Role.values:
        actions.add_member(actor, username, Role(role))
        messages.success(request, f"{username} now has the {role} role.")
    else:
        raise InvalidError("Choose a role.")
    return redirect("console:home") if member == request.member else back(request)


@page(Role.ADMIN)
def teams(request: ConsoleRequest) -> HttpResponse:
    actor, form = request.actor, TeamForm(request.POST or None)
    if form.is_valid():
        name = form.cleaned_data["name"]
        with refusals_on(form):
            if queries.teams(actor).filter(name__iexact=name).exists():
                raise ConflictError(f"A team is named {name} already.")
            return redirect("console:team", actions.save_team(actor, name, []).name)
    context = {"title": "Teams", "form": form, "teams": queries.teams(actor).prefetch_related("sources")}
    return render(request, "console/settings/teams.html", context)


@page(Role.ADMIN)
def team(request: ConsoleRequest, team: str) -> HttpResponse:
    found = queries.team_named(request.actor, team)
    context = {"title": found.name, "team": found, "form": SeatsForm(request, found)}
    return render(request, "console/settings/team.html", context)


@action(Role.ADMIN)
def change_team(request: ConsoleRequest, team: str) -> HttpResponse:
    found = queries.team_named(request.actor, team)
    name, form = found.name, SeatsForm(request, found)
    if "delete" in request.POST:
        actions.delete_team(request.actor, name)
        messages.success(request, f"{name} is deleted.")
    elif form.is_valid():
        actions.save_team(request.actor, name, form.merged()["members"])
        messages.success(request, f"The members of {name} are saved.")
    else:
        raise ConflictError("One of those people is no longer a member. Tick the others again.")
    return redirect("console:teams")


def _invitation(request: ConsoleRequest, member: Member) -> HttpResponse:
    return show_secret(
        request,
        request.build_absolute_uri(signup_links.invite(request.actor, member)),
        title=f"Send {member.name} this link",
        about="They choose their password there. It works once, for a week, and earlier links no longer do.",
        back_to="members",
    )


navigation = [
    NavItem("Members", "members", section=Section.SETTINGS, order=20, role=Role.ADMIN),
    NavItem("Teams", "teams", section=Section.SETTINGS, order=30, role=Role.ADMIN),
]
urlpatterns = [
    path("settings/members/", members, name="members"),
    path("settings/members/<username>/change/", change_member, name="change-member"),
    path("settings/teams/", teams, name="teams"),
    path("settings/teams/<team>/", team, name="team"),
    path("settings/teams/<team>/change/", change_team, name="change-team"),
]
