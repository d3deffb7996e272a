"""Restoring an imported entry to its file's version, and detaching it from the file."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect
from django.urls import path

from governance.models import Role
from groundbook.console.views import ConsoleRequest, action
from interchange import following


@action(Role.EDITOR)
def restore(request: ConsoleRequest, key: str) -> HttpResponse:
    origin, seen = request.POST.get("origin", ""), request.POST.get("seen", "")
    proposal = following.restore(
        request.actor, key, origin=origin, approve="approve" in request.POST, seen=seen
    )
    if proposal.is_open:
        messages.success(request, "The file's version is proposed. It is reviewed like any edit.")
        return redirect("console:proposal", proposal.id)
    messages.success(request, "Agents get the file's version again.")
    return redirect("console:entry", key)


@action(Role.EDITOR)
def detach(request: ConsoleRequest, key: str) -> HttpResponse:
    following.detach(request.actor, key, origin=request.POST.get("origin", ""))
    messages.success(request, "Detached. Later imports leave it out.")
    return redirect("console:entry", key)


urlpatterns = [
    path("entries/<key>/restore/", restore, name="restore"),
    path("entries/<key>/detach/", detach, name="detach"),
]
