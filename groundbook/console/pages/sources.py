"""Connecting warehouses, and who may see them."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.urls import path
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from common.errors import ConflictError, InvalidError
from governance.access import Actor
from governance.actions import restrict_source, transfer
from governance.models import Role, Source
from governance.queries import source_named, teams
from governance.queries.entries import stranded
from governance.review.roster import Roster
from groundbook.console.forms import MergingForm, NamesField, TextField, choices_of, set_choices, validated
from groundbook.console.navigation import NavItem, Section
from groundbook.console.queries import source_names
from groundbook.console.views import ConsoleRequest, action, page, paginate, refusals_on, render
from schema_recall import actions, queries
from schema_recall.actions import SyncOptions
from schema_recall.environments.actions import remove_environment, set_environment
from schema_recall.environments.mapping import read_mapping
from schema_recall.environments.queries import environments_of
from schema_recall.queries.connections import team_credentials
from sql_analysis.dialects import dialect_names


class ConnectionForm(MergingForm):
    name = forms.CharField(max_length=100, help_text="What people and agents will call it, such as shop.")
    url = forms.CharField(
        label="Address",
        widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false"}),
        help_text="Such as postgresql://reader:PASSWORD@db.example.com/shop or sqlite:////data/shop.db. "
        "It is stored encrypted. Use an account that can only read.",
    )
    schemas = NamesField(
        label="Only these schemas", required=False, help_text="With commas between; * is a wildcard."
    )
    exclude_schemas = NamesField(label="Never these schemas", required=False)
    sync_minutes = forms.IntegerField(
        label="Minutes between syncs",
        required=False,
        help_text="Left empty: 60, or a day where each sync is billed. 0 syncs only when someone asks.",
    )
    sample_values = forms.BooleanField(
        label="Keep the values of text columns that have few",
        required=False,
        help_text="So that agents write 'USA', not 'United States'. Columns marked sensitive are never read.",
    )
    profile = forms.BooleanField(
        label="Profile the data",
        required=False,
        help_text="Reads some rows of each table once a day, to find its grain, confirm joins and make names "
        "findable.",
    )
    read_history = forms.BooleanField(label="Learn from the warehouse's query history", required=False)
    suggest = forms.BooleanField(
        label="Suggest entries from that history",
        required=False,
        help_text="This keeps the queries' text, less values that look personal.",
    )
    agent_queries = forms.BooleanField(
        label="Let members and their agents run checked queries",
        required=False,
        help_text="Only what passes the SQL check runs. The account's own grants are the last defence.",
    )
    query_seconds = forms.IntegerField(
        label="Seconds before a query is cancelled", required=False, initial=SyncOptions().query_seconds
    )
    max_query_cost = forms.IntegerField(
        label="Highest estimated cost of a query",
        required=False,
        help_text="The planner's cost in PostgreSQL, rows examined in MySQL, bytes billed in BigQuery.",
    )
    allowed_functions = NamesField(
        label="More functions that a query may call", required=False, help_text="Such as util.fiscal_week."
    )


class DdlForm(forms.Form):
    name = forms.CharField(max_length=100)
    dialect = forms.ChoiceField(choices=choices_of(dialect_names()), initial="postgres")
    ddl = TextField(
        label="CREATE statements",
        widget=forms.Textarea({"rows": 10, "spellcheck": "false"}),
        help_text="The whole schema, such as the output of pg_dump --schema-only.",
    )


class EnvironmentForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="Such as dev. An existing name replaces that one.")
    url = forms.CharField(
        label="Address",
        required=False,
        widget=forms.TextInput({"autocomplete": "off", "spellcheck": "false"}),
        help_text="Leave it empty if the environment is in the source's own database.",
    )
    schemas = NamesField(
        required=False, help_text="The source's, then its own: analytics=pr_12. With commas between."
    )


class AccessForm(MergingForm):
    teams = forms.MultipleChoiceField(required=False, widget=forms.CheckboxSelectMultiple)

    def __init__(self, actor: Actor, source: Source, data: QueryDict | None = None) -> None:
        super().__init__(data, {"teams": [team.name for team in source.teams.all()]}, auto_id="access_%s")
        set_choices(self, "teams", choices_of(teams(actor).values_list("name", flat=True)))


@page(Role.ADMIN)
def sources(request: ConsoleRequest) -> HttpResponse:
    rows = paginate(request, queries.sources(request.actor))
    return render(request, "console/settings/sources.html", {"title": "Sources", "rows": rows})


@sensitive_post_parameters("url")
@page(Role.ADMIN)
def new_source(request: ConsoleRequest) -> HttpResponse:
    by_ddl = "ddl" in request.GET
    form = DdlForm(request.POST or None) if by_ddl else ConnectionForm(request.POST or None, {})
    if form.is_valid():
        name = form.cleaned_data["name"]
        with refusals_on(form):
            if name in source_names(request.actor):
                raise ConflictError(f"A source is named {name} already.")
            if by_ddl:
                _read_ddl(request, form)
            else:
                _connect(request, name, form)
            if not form.errors:
                return redirect("console:source", name)
    context = {"title": "Connect a source", "form": form, "by_ddl": by_ddl}
    return render(request, "console/settings/new_source.html", context)


@sensitive_post_parameters("url")
@page(Role.ADMIN)
def source_settings(request: ConsoleRequest, source: str) -> HttpResponse:
    found = queries.source_overview(request.actor, source)
    connection = getattr(found, "connection", None)
    options = {name: getattr(connection, name) for name in SyncOptions.model_fields} if connection else {}
    form = ConnectionForm(request.POST or None, options)
    del form.fields["name"]
    if connection:
        form.fields["url"].required = False
        form.fields["url"].help_text = f"Leave it empty to keep {connection.shown_url}"
    if form.is_valid():
        with refusals_on(form):
            _connect(request, source, form)
            if not form.errors:
                return redirect("console:source", source)
    context = {
        "title": found.name,
        "source": found,
        "form": form,
        "teams": teams(request.actor),
        "accounts": team_credentials(request.actor, found),
        "environments": environments_of(found),
        "environment_form": EnvironmentForm(auto_id="environment_%s"),
        "access": AccessForm(request.actor, found),
        "stranded": stranded(request.actor, found),
        "heirs": _possible_owners(request.actor, found),
    }
    return render(request, "console/settings/source.html", context)


@sensitive_post_parameters("url")
@require_POST
@page(Role.ADMIN, in_transaction=False)
def try_connection(request: ConsoleRequest) -> HttpResponse:
    name, url = request.POST.get("stored", ""), request.POST.get("url", "").strip()
    if not (name or url):
        raise InvalidError("Type an address first.")
    actions.check_connection(request.actor, name, url or None)
    return render(request, "console/settings/connected.html")


@action(Role.ADMIN)
def source_access(request: ConsoleRequest, source: str) -> HttpResponse:
    form = AccessForm(request.actor, source_named(request.actor, source), request.POST)
    if not form.is_valid():
        raise ConflictError("One of those teams no longer exists. Tick the others again.")
    names = sorted(form.merged()["teams"])
    restrict_source(request.actor, source, names)
    messages.success(
        request, f"{source} is now for {', '.join(names) + ' and admins' if names else 'every member'}."
    )
    return redirect("console:source-settings", source)


@sensitive_post_parameters("url")
@action(Role.ADMIN)
def team_account(request: ConsoleRequest, source: str) -> HttpResponse:
    if team := request.POST.get("remove"):
        actions.remove_team_credentials(request.actor, source, team)
    elif team := request.POST.get("team"):
        actions.set_team_credentials(request.actor, source, team, request.POST.get("url", ""))
    else:
        raise InvalidError("Choose a team.")
    messages.success(request, "Saved.")
    return redirect("console:source-settings", source)


@sensitive_post_parameters("url")
@action(Role.ADMIN)
def source_environment(request: ConsoleRequest, source: str) -> HttpResponse:
    source, form = source_named(request.actor, source).name, EnvironmentForm(request.POST)
    if name := request.POST.get("remove"):
        remove_environment(request.actor, source, name)
        messages.success(request, f"{name} is removed. Nothing was dropped in the warehouse.")
    elif form.is_valid():
        given = form.cleaned_data
        set_environment(
            request.actor, source, given["name"], given["url"] or None, read_mapping(given["schemas"])
        )
        messages.success(request, f"Queries can now name the environment {given['name']}.")
    else:
        raise InvalidError(
            " ".join(f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items())
        )
    return redirect("console:source-settings", source)


@action(Role.ADMIN)
def transfer_stranded(request: ConsoleRequest, source: str) -> HttpResponse:
    found = stranded(request.actor, source_named(request.actor, source))
    for version in found:
        transfer(request.actor, version.entry.key, request.POST.get("owner", ""))
    messages.success(request, f"Transferred {len(found):,} entr{pluralize(found, 'y,ies')}.")
    return redirect("console:source-settings", source)


@action(Role.ADMIN)
def disconnect(request: ConsoleRequest, source: str) -> HttpResponse:
    actions.disconnect_source(request.actor, source)
    messages.success(request, "The credentials are forgotten. The tables stay as they were last read.")
    return redirect("console:source-settings", source)


@action(Role.ADMIN)
def remove(request: ConsoleRequest, source: str) -> HttpResponse:
    actions.remove_source(request.actor, source)
    messages.success(request, f"{source} is removed.")
    return redirect("console:sources")


def _possible_owners(actor: Actor, source: Source) -> list[str]:
    """The teams and people who see it, and may approve."""
    roster = Roster(actor.workspace)
    able = roster.who_sees([source.id]) & roster.with_role(Role.EDITOR)
    granted = (team.name for team in source.teams.all() if roster.team_members(team.id) & able)
    return [*sorted(granted), *sorted(member.name for member in able)]


def _connect(request: ConsoleRequest, name: str, form: forms.Form) -> None:
    given = {field: form.cleaned_data[field] for field in SyncOptions.model_fields}
    if options := validated(form, SyncOptions, {k: v for k, v in given.items() if v is not None}):
        actions.connect_source(request.actor, name, form.cleaned_data["url"] or None, options)


def _read_ddl(request: ConsoleRequest, form: forms.Form) -> None:
    given = form.cleaned_data
    result = actions.put_ddl(request.actor, given["name"], given["dialect"], given["ddl"])
    if result.skipped:
        messages.warning(
            request, f"Skipped {len(result.skipped):,}, the first being: {result.skipped[0][:300]}"
        )


navigation = [NavItem("Sources", "sources", section=Section.SETTINGS, order=10, role=Role.ADMIN)]
urlpatterns = [
    path("settings/sources/", sources, name="sources"),
    path("settings/sources/-/new/", new_source, name="new-source"),
    path("settings/sources/-/try/", try_connection, name="try-connection"),
    path("settings/sources/<source>/", source_settings, name="source-settings"),
    path("settings/sources/<source>/access/", source_access, name="source-access"),
    path("settings/sources/<source>/accounts/", team_account, name="team-account"),
    path("settings/sources/<source>/environments/", source_environment, name="source-environment"),
    path("settings/sources/<source>/transfer/", transfer_stranded, name="transfer-stranded"),
    path("settings/sources/<source>/disconnect/", disconnect, name="disconnect-source"),
    path("settings/sources/<source>/remove/", remove, name="remove-source"),
]
