"""Asking as an agent would, and reporting a wrong answer."""

from dataclasses import replace
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path

from common.errors import GroundbookError
from corrections.actions import CorrectionReport, report_correction
from governance.access import Actor, acting
from governance.models import Role
from groundbook.console.forms import (
    DayField,
    NamesField,
    TextField,
    choices_of,
    set_choices,
    start_of,
    validated,
)
from groundbook.console.navigation import NavItem
from groundbook.console.queries import source_names
from groundbook.console.reasons import why_chosen
from groundbook.console.views import ConsoleRequest, page, refusals_on, render
from retrieval.context import build_context
from retrieval.receipts.opening import receipt
from retrieval.schemas import MAX_QUESTION, Context, ContextRequest, Limits
from sql_analysis.catalog import TableName

_OUTCOMES = {
    "proposed": "Your correction is sent for review.",
    "joined": "Someone reported this already. Your report is added to their proposal.",
    "already-approved": "An approved correction says the same. Your report is added to it.",
}


class AskForm(forms.Form):
    question = TextField(
        widget=forms.TextInput(
            {
                "placeholder": "What was our revenue by country last quarter?",
                "autofocus": True,
                "maxlength": MAX_QUESTION,
            }
        )
    )
    terms = NamesField(required=False, help_text="Words to look for, with commas between them.")
    history = TextField(
        required=False,
        label="Earlier questions",
        widget=forms.Textarea({"rows": 2}),
        help_text="One to a line, oldest first.",
    )
    tables = NamesField(required=False, help_text="Tables to serve, with commas between them.")
    entries = NamesField(required=False, help_text="Keys of entries to serve, with commas between them.")
    without_map = forms.BooleanField(required=False, label="Leave out the map")
    source = forms.ChoiceField(required=False)
    token_budget = forms.IntegerField(required=False, initial=Limits().token_budget)
    as_of = DayField(required=False, label="As it was at the start of")


class CorrectionForm(forms.Form):
    rule = TextField(
        label="What should an agent do next time?",
        widget=forms.Textarea({"rows": 2, "autofocus": True}),
        help_text="In a sentence or two, such as: Leave out test accounts when counting customers.",
    )
    wrong_sql = TextField(
        label="The wrong SQL", required=False, widget=forms.Textarea({"rows": 5, "data-sql": True})
    )
    sql = TextField(
        label="The right SQL",
        required=False,
        widget=forms.Textarea({"rows": 5, "data-sql": True}),
        help_text="From both queries, Groundbook drafts a rule that catches this mistake elsewhere.",
    )
    severity = forms.ChoiceField(
        label="What should happen to a query that makes this mistake?",
        required=False,
        choices=[("error", "It fails the check, and is not run"), ("warning", "It gets a warning")],
        initial="error",
        widget=forms.RadioSelect,
    )
    source = forms.ChoiceField(required=False)
    corrects = forms.MultipleChoiceField(
        label="Does it amend one of the entries that were served?",
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )


@page(in_transaction=False)
def playground(request: ConsoleRequest) -> HttpResponse:
    """Asking is a POST, since it leaves a receipt."""
    form = AskForm(request.POST or None, initial={"question": request.GET.get("question", "")})
    with acting(request.actor):
        set_choices(form, "source", choices_of(source_names(request.actor), "Every source"))
    context: dict[str, Any] = {"title": "Playground", "form": form}
    answer = None
    if form.is_valid() and (asked := validated(form, ContextRequest, _as_request(form.cleaned_data))):
        try:
            answer = build_context(request.actor, asked)
        except GroundbookError as refusal:
            form.add_error(None, str(refusal))
    with acting(request.actor):
        context |= _explained(request, answer) if answer else {}
        return render(request, "console/playground/playground.html", context)


@page()
def report_wrong(request: ConsoleRequest, receipt_id: UUID) -> HttpResponse:
    opened = receipt(request.actor, receipt_id)
    tried = [{"wrong_sql": each.sql, "source": each.source} for each in opened.checked_sql]
    form = CorrectionForm(request.POST or None, initial=tried[-1] if tried else None)
    set_choices(form, "source", choices_of(source_names(request.actor), "Whichever fits the SQL"))
    set_choices(form, "corrects", [(each.key, each.title) for each in opened.entries])
    if not opened.entries:
        del form.fields["corrects"]
    if form.is_valid():
        given = {name: value for name, value in form.cleaned_data.items() if value}
        if report := validated(form, CorrectionReport, given | {"receipt": receipt_id}):
            with refusals_on(form):
                reported = report_correction(_reporter(request), report)
                messages.success(request, _OUTCOMES[reported.outcome])
                if not reported.rule:
                    messages.warning(request, reported.notice or "")
                return redirect("console:proposal", reported.proposal)
    context = {"title": "Correct an answer", "form": form, "receipt": opened}
    return render(request, "console/playground/wrong.html", context)


def _reporter(request: ConsoleRequest) -> Actor:
    """A viewer cannot propose, so the console drafts the correction for them, as their agent could."""
    return request.actor if request.member.has_role(Role.EDITOR) else replace(request.actor, agent="console")


def _as_request(given: dict[str, Any]) -> dict[str, Any]:
    values = {
        **{name: given[name] for name in ("question", "terms", "tables", "entries")},
        "history": [line for line in given["history"].splitlines() if line.strip()],
        "map": not given["without_map"],
        "sources": [given["source"]] if given["source"] else None,
        "token_budget": given["token_budget"],
        "as_of": given["as_of"] and start_of(given["as_of"]),
    }
    return {name: value for name, value in values.items() if value is not None}


def _explained(request: ConsoleRequest, answer: Context) -> dict[str, Any]:
    opened = receipt(request.actor, answer.id)
    return {
        "answer": answer,
        "receipt": opened,
        "sources": source_names(request.actor),
        "entries": [(each, why_chosen(each)) for each in opened.entries],
        "tables": [
            (each, TableName(each.database, each.schema_, each.name), why_chosen(each))
            for each in opened.tables
        ],
    }


navigation = [NavItem("Playground", "playground", "chat", order=30)]
urlpatterns = [
    path("playground/", playground, name="playground"),
    path("playground/<uuid:receipt_id>/wrong/", report_wrong, name="report-wrong"),
]
