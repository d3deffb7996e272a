"""A member's attributes, which row policies filter by."""

from django import forms
from django.contrib import messages
from django.http import HttpResponse, QueryDict
from django.shortcuts import redirect
from django.urls import path

from governance import actions, queries
from governance.attributes import MAX_NAME, read_value, write_value
from governance.models import Member, Role
from groundbook.console.forms import MergingForm, TextField
from groundbook.console.views import ConsoleRequest, action, page, refusals_on, render


class AttributeForm(MergingForm):
    name = forms.CharField(max_length=MAX_NAME, help_text="A policy writes region as {member.region}.")
    values = TextField(
        widget=forms.Textarea({"rows": 4}),
        help_text='One on each line. 7 is a number and true is a boolean; write "7" for the text.',
    )

    def __init__(self, data: QueryDict | None, member: Member, name: str) -> None:
        lines = "\n".join(map(write_value, member.attributes.get(name, ())))
        super().__init__(data, {"values": lines})
        self.initial["name"] = name
        if data is None and lines:  # a new name would add an attribute, and leave this one
            self.fields["name"].widget.attrs["readonly"] = True


@page(Role.ADMIN)
def attributes(request: ConsoleRequest, username: str) -> HttpResponse:
    member = queries.member_named(request.actor, username)
    name = (request.POST or request.GET).get("name", "").strip()
    form = AttributeForm(request.POST or None, member, name)
    if form.is_valid():
        with refusals_on(form):
            lines = filter(None, map(str.strip, form.merged()["values"].split("\n")))
            actions.change_attributes(request.actor, username, {name: list(map(read_value, lines))})
            messages.success(request, f"The {name} of {member.name} is saved.")
            return redirect("console:attributes", member.name)
    rows = [
        (each, list(map(write_value, member.attributes.get(each, ()))), each in member.claimed_names)
        for each in sorted({*member.attributes, *member.claimed_names})
    ]
    context = {
        "title": f"Attributes of {member.name}",
        "holder": member,
        "rows": rows,
        "form": form,
        "is_change": name in member.attributes,
    }
    return render(request, "console/settings/attributes.html", context)


@action(Role.ADMIN)
def remove_attribute(request: ConsoleRequest, username: str) -> HttpResponse:
    name = request.POST.get("name", "")
    member = actions.change_attributes(request.actor, username, {}, [name])
    messages.success(request, f"{member.name} no longer has the attribute {name}.")
    return redirect("console:attributes", member.name)


urlpatterns = [
    path("settings/members/<username>/attributes/", attributes, name="attributes"),
    path("settings/members/<username>/attributes/remove/", remove_attribute, name="remove-attribute"),
]
