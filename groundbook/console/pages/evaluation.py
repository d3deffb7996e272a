from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path
from django.utils import dateformat, timezone

from governance.background import pending_jobs
from governance.models import Role
from governance.queries import proposal_with_id
from groundbook.console.forms import NamesField, validated
from groundbook.console.navigation import NavItem, Section
from groundbook.console.views import ConsoleRequest, action, back, page, paginate, refusals_on, render
from retrieval.evaluation import actions, queries
from retrieval.evaluation.actions import NewQuestion
from retrieval.evaluation.scoring import names_of
from retrieval.previews import effects_on_tests

_RUNS_IN_TREND = 60


class QuestionForm(forms.Form):
    question = forms.CharField(help_text="As someone would ask an agent.")
    expected_entries = NamesField(
        label="Should retrieve these entries",
        help_text="Keys such as net_revenue, with commas between them.",
        required=False,
    )
    expected_tables = NamesField(
        label="Should retrieve these tables",
        help_text="As source.table, with commas between them.",
        required=False,
    )
    unwanted_entries = NamesField(label="Should not retrieve these entries", required=False)
    unwanted_tables = NamesField(label="Should not retrieve these tables", required=False)
    unanswerable = forms.BooleanField(label="This workspace cannot answer it", required=False)


@page()
def evaluation(request: ConsoleRequest) -> HttpResponse:
    runs = list(queries.runs(request.actor)[:_RUNS_IN_TREND])[::-1]
    faults = runs[-1].failures if runs else {}
    cases = sorted(queries.cases(request.actor), key=lambda case: case.id not in faults)
    rows = [
        {
            "case": case,
            "fault": faults.get(case.id),
            "expected": names_of(case.expected),
            "unwanted": names_of(case.unwanted),
        }
        for case in cases
    ]
    totals = [run.totals for run in runs]
    context = {
        "title": "Evaluation",
        "rows": paginate(request, rows),
        "last": runs[-1] if runs else None,
        "is_running": pending_jobs(request.actor).filter(name="evaluate").exists(),
        "labels": [dateformat.format(timezone.localtime(run.created_at), "j M H:i") for run in runs],
        "quality": {
            "Recall": [round(100 * each["recall"], 1) for each in totals],
            "Passed": [round(100 * each["passed"] / each["questions"], 1) for each in totals],
        },
        "size": {"Tokens": [each["tokens"] for each in totals]},
    }
    return render(request, "console/evaluation/overview.html", context)


@page(Role.EDITOR)
def new_question(request: ConsoleRequest) -> HttpResponse:
    form = QuestionForm(request.POST or None, initial=request.GET.dict())
    if form.is_valid() and (new := validated(form, NewQuestion, form.cleaned_data)):
        with refusals_on(form):
            actions.add_question(request.actor, new)
            messages.success(request, "The test question is added.")
            return redirect("console:evaluation")
    return render(request, "console/evaluation/new.html", {"title": "New test question", "form": form})


@action(Role.EDITOR)
def remove_question(request: ConsoleRequest, question_id: UUID) -> HttpResponse:
    actions.remove_question(request.actor, question_id)
    messages.success(request, "The test question is removed.")
    return back(request)


@action(Role.EDITOR)
def run_evaluation(request: ConsoleRequest) -> HttpResponse:
    actions.request_evaluation(request.actor)
    return back(request)


@page()
def proposal_tests(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    effects = effects_on_tests(request.actor, proposal_with_id(request.actor, proposal_id))
    return render(request, "console/evaluation/effects.html", {"effects": effects})


navigation = [NavItem("Evaluation", "evaluation", "fact_check", Section.AGENTS, order=30)]
urlpatterns = [
    path("evaluation/", evaluation, name="evaluation"),
    path("evaluation/new/", new_question, name="new-test-question"),
    path("evaluation/run/", run_evaluation, name="run-evaluation"),
    path("evaluation/<uuid:question_id>/remove/", remove_question, name="remove-test-question"),
    path("reviews/<uuid:proposal_id>/tests/", proposal_tests, name="proposal-tests"),
]
