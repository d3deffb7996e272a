"""What every route shares: its actor's transaction, and the adapter around its action."""

from collections.abc import Collection
from contextlib import ExitStack
from http import HTTPStatus
from typing import Any, NoReturn

from django.http import HttpRequest, HttpResponseBase
from django.utils import timezone
from pydantic import BaseModel
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView
from rest_framework.viewsets import GenericViewSet

from governance.access import Actor, acting
from groundbook.api.adapter import schema_of
from groundbook.api.authentication import actor_of
from groundbook.api.media import JsonRenderer
from groundbook.api.openapi import PydanticAutoSchema
from groundbook.api.permissions import IsMember
from groundbook.web.admission import note_workspace


class ApiRequest(Request):
    """The request's type once `IsMember` has let it in."""

    actor: Actor


class WorkspaceViewSet(GenericViewSet[Any]):
    """Runs all that follows authentication under row-level security. An exception undoes it whole."""

    schema = PydanticAutoSchema()
    tag: str  # its heading in the OpenAPI document
    status: HTTPStatus | None = None  # set by an action that has several
    opens_own_transaction: Collection[str] = ()  # the names of such actions

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        try:
            with ExitStack() as self._transaction:
                return super().dispatch(request, *args, **kwargs)
        except Exception as error:  # noqa: BLE001  DRF raises again what it does not handle
            return self.finalize_response(self.request, super().handle_exception(error))

    def handle_exception(self, exc: Exception) -> NoReturn:
        raise exc  # through the transaction, to `dispatch`

    def perform_authentication(self, request: Any) -> None:
        request.actor = actor_of(request)
        if request.actor:
            note_workspace(request.actor.workspace.id)
            self._transaction.enter_context(
                timezone.override(request.actor.workspace.time_zone)  # the request's dates are read in it
                if self.action in self.opens_own_transaction
                else acting(request.actor)
            )

    def get_permissions(self) -> list[Any]:
        return [IsMember(), *super().get_permissions()]  # so that no setting opens the API to strangers

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        method = str(request.method).lower()
        if method in self.action_map:
            setattr(self, method, self._run_action)

    def _run_action(self, request: Request, **path: Any) -> HttpResponseBase:
        action = getattr(type(self), self.action)
        schema = schema_of(action)
        result = action(self, request, **schema.parse(request, path))
        if isinstance(result, HttpResponseBase):
            return result
        if schema.is_page:
            return self.get_paginated_response(schema.dump(result))
        # A model is written as JSON in one pass, unless a renderer of the operator's wants plain data.
        is_direct = (
            isinstance(result, BaseModel)
            and type(result) is schema.result
            and isinstance(request.accepted_renderer, JsonRenderer)
        )
        return Response(result if is_direct else schema.dump(result), self.status or schema.statuses[0])

    def page(self, rows: Any) -> list[Any]:
        """The requested part of a queryset or a sequence, for an action that gives a `Page`."""
        return list(self.paginate_queryset(rows) or [])

    def end_transaction(self) -> None:
        """For an action that waits for a warehouse, and so opens and ends its own."""
        self._transaction.close()


class UnknownRouteView(APIView):
    schema = None

    def http_method_not_allowed(self, request: HttpRequest, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotFound("There is no such route.")
