"""OpenID Connect. It signs in accounts that an admin has added, and creates none."""

import logging
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import SuspiciousOperation
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from jwt import PyJWTError
from mozilla_django_oidc.auth import OIDCAuthenticationBackend
from mozilla_django_oidc.views import OIDCAuthenticationCallbackView
from requests import RequestException

logger = logging.getLogger(__name__)


class Backend(OIDCAuthenticationBackend):
    def authenticate(self, request: HttpRequest, **credentials: Any) -> User | None:
        try:
            user: User | None = super().authenticate(request, **credentials)
        except (SuspiciousOperation, PyJWTError, RequestException) as error:
            logger.warning("Single sign-on failed: %s", error)
            return None
        return user

    def verify_token(self, token: str, **options: Any) -> dict[str, Any]:
        """The library checks the signature, expiry and nonce, but not who made the token or for whom."""
        claims: dict[str, Any] = super().verify_token(token, **options)
        audience = claims.get("aud")
        audiences = audience if isinstance(audience, list) else [audience]
        if claims.get("iss") != settings.OIDC_ISSUER or settings.OIDC_RP_CLIENT_ID not in audiences:
            raise SuspiciousOperation("the ID token is from another issuer, or for another client")
        return claims

    def verify_claims(self, claims: dict[str, Any]) -> bool:
        return bool(claims.get("email")) and claims.get("email_verified") in (True, "true")

    def filter_users_by_claims(self, claims: dict[str, Any]) -> QuerySet[User]:
        members = User.objects.filter(memberships__isnull=False, memberships__removed_at=None)
        return members.filter(email__iexact=claims["email"]).distinct()


class Callback(OIDCAuthenticationCallbackView):
    def login_failure(self) -> HttpResponse:
        messages.error(self.request, "Single sign-on failed. Is your verified e-mail address a member's?")
        response: HttpResponse = super().login_failure()
        return response
