"""The metric explorer: approved metrics by groups and over time, without writing SQL."""

from functools import partial
from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponse
from django.urls import path

from common.errors import ForbiddenError, GroundbookError
from governance.access import acting
from groundbook.console.exploring.answers import ExploredAnswer
from groundbook.console.exploring.form import ExplorerForm
from groundbook.console.exploring.offer import has_own_order, offer_for
from groundbook.console.navigation import NavItem
from groundbook.console.views import ConsoleRequest, page, render
from querying.metrics import query_metrics
from querying.running import RefusedQueryError

_DOWNLOAD = {"Content-Disposition": 'attachment; filename="metrics.csv"'}


@page(in_transaction=False)
def explorer(request: ConsoleRequest) -> HttpResponse:
    """An address only fills in the form. Any site can link to one, and a run is audited and costs money."""
    actor, is_sent = request.actor, request.method == "POST"
    linked = request.GET if request.GET.keys() - {"workspace"} else None
    with acting(actor):
        offer = offer_for(actor)
        form = ExplorerForm(request.POST if is_sent else linked, offer)
        asked = form.request(partial(has_own_order, actor))
    context: dict[str, Any] = {"title": "Explore metrics", "form": form, "offer": offer}
    if is_sent:
        context["address"] = (
            f"{request.path}?{urlencode([*form.state(), ('workspace', actor.workspace.name)])}"
        )
    if asked and is_sent:
        try:
            context["answer"] = query_metrics(actor, asked)  # its SQL is shown even if it cannot be run
            answer = query_metrics(actor, asked.model_copy(update={"run": True}))
            shown = ExploredAnswer(asked, answer)
            context |= {"answer": answer, "findings": answer.findings, "shown": shown}
            if "csv" in request.POST:
                return HttpResponse(shown.as_csv(), "text/csv; charset=utf-8", headers=_DOWNLOAD)
        except RefusedQueryError as refusal:
            context |= {"findings": refusal.result.findings, "not_run": "The SQL check refused it."}
            if "answer" not in context:
                form.add_error(None, str(refusal))
        except ForbiddenError as refusal:
            context["not_run"] = str(refusal)
            if "answer" not in context:
                form.add_error(None, str(refusal))
        except GroundbookError as refusal:
            form.add_error(None, str(refusal))
    with acting(actor):
        return render(request, "console/metrics/explorer.html", context | {"is_ready": asked and not is_sent})


navigation = [NavItem("Explore metrics", "explorer", "monitoring", order=35)]
urlpatterns = [path("explore/", explorer, name="explorer")]
