"""A proposed join, tested on the data: a fragment for its review page."""

from uuid import UUID

from django.http import HttpResponse
from django.urls import path
from django.views.decorators.http import require_POST

from governance.access import acting
from governance.models import Role
from groundbook.console.views import ConsoleRequest, page, render
from querying.join_trial import try_join


@require_POST
@page(Role.EDITOR, in_transaction=False)
def join_trial(request: ConsoleRequest, proposal_id: UUID) -> HttpResponse:
    trial = try_join(request.actor, proposal_id)
    with acting(request.actor):
        return render(request, "console/reviews/join_trial.html", {"trial": trial})


urlpatterns = [path("reviews/<uuid:proposal_id>/join/", join_trial, name="join-trial")]
