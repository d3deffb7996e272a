"""OpenID Connect. It signs in accounts that an admin has added, and creates none.

A person is known by issuer and subject. An address only makes the first link, and only if it is verified.
"""

import logging
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth.models import User
from django.core.exceptions import SuspiciousOperation
from django.http import HttpRequest, HttpResponse
from jwt import PyJWTError
from mozilla_django_oidc.auth import OIDCAuthenticationBackend
from mozilla_django_oidc.views import OIDCAuthenticationCallbackView, OIDCAuthenticationRequestView
from requests import RequestException

from common.errors import ForbiddenError, GroundbookError
from governance.actions import accept_claims, link_identity
from governance.models import Identity
from groundbook.console.account_linking import account_to_link, start_sign_on

logger = logging.getLogger(__name__)


class Backend(OIDCAuthenticationBackend):
    def authenticate(self, request: HttpRequest, **credentials: Any) -> User | None:
        try:
            user: User | None = super().authenticate(request, **credentials)
        except (SuspiciousOperation, PyJWTError, RequestException) as error:
            logger.warning("Single sign-on failed: %s", error)
            return None
        except GroundbookError as refusal:
            request.sign_on_refusal = str(refusal)  # type: ignore[attr-defined]
            return None
        return user

    def verify_token(self, token: str, **options: Any) -> dict[str, Any]:
        """The library checks the signature, expiry and nonce, but not who made the token or for whom."""
        claims: dict[str, Any] = super().verify_token(token, **options)
        audience = claims.get("aud")
        audiences = audience if isinstance(audience, list) else [audience]
        if claims.get("iss") != settings.OIDC_ISSUER or settings.OIDC_RP_CLIENT_ID not in audiences:
            raise SuspiciousOperation("the ID token is from another issuer, or for another client")
        if not claims.get("sub"):
            raise SuspiciousOperation("the ID token names no subject")
        return claims

    def get_or_create_user(self, access_token: str, id_token: str, claims: dict[str, Any]) -> User:
        identity = {"issuer": claims["iss"], "subject": claims["sub"]}
        holders = User.objects.filter(is_active=True, memberships__isnull=False, memberships__removed_at=None)
        if user := account_to_link(self.request):
            found = holders.filter(pk=user.pk)
        elif known := Identity.objects.filter(**identity).first():
            found = holders.filter(pk=known.user_id)
        else:
            found = holders.filter(email__iexact=self._verified_address(access_token, id_token, claims))
        match list(found.distinct()):
            case [holder]:
                supplied = self._attributes(access_token, id_token, claims)
                link_identity(holder, **identity)
                accept_claims(holder, supplied)
                if user:
                    messages.success(self.request, "From now on you can sign in with single sign-on.")
                return holder
            case _:
                raise ForbiddenError("No member has your account or address. Ask an admin to add you.")

    def _verified_address(self, access_token: str, id_token: str, claims: dict[str, Any]) -> str:
        """Some providers give it in the ID token, and others only when asked."""
        if not _vouches_for_address(claims):
            claims = self._user_info(access_token, id_token, claims)
        if not _vouches_for_address(claims):
            raise ForbiddenError(
                "Your provider did not confirm your e-mail address. Use an admin's link to join, "
                "or sign in with your password and link single sign-on under Settings."
            )
        return str(claims["email"])

    def _attributes(self, access_token: str, id_token: str, claims: dict[str, Any]) -> dict[str, object]:
        """Return each attribute's claim, from the ID token or else the user info. An absent one is None."""
        if not claims.keys() >= set(settings.OIDC_ATTRIBUTES.values()):
            claims = self._user_info(access_token, id_token, claims) | claims
        return {name: claims.get(claim) for name, claim in settings.OIDC_ATTRIBUTES.items()}

    def _user_info(self, access_token: str, id_token: str, claims: dict[str, Any]) -> dict[str, Any]:
        info: dict[str, Any] = self.get_userinfo(access_token, id_token, claims)
        if info.get("sub") != claims["sub"]:
            raise SuspiciousOperation("the user info is about someone else than the ID token")
        return info


def _vouches_for_address(claims: dict[str, Any]) -> bool:
    """Entra ID sends no `email_verified`. Its `xms_edov` says that the domain's owner is verified."""
    verdict = claims.get("email_verified", claims.get("xms_edov"))
    address = claims.get("email")
    # Outside ASCII, two different addresses can be equal but for case.
    return (
        isinstance(address, str) and "@" in address and address.isascii() and verdict in (True, "true", "1")
    )


def is_callback(request: HttpRequest, credentials: object) -> bool:
    """Its failures name no account, so counting them would lock out all who share an IP address."""
    return getattr(request.resolver_match, "url_name", "") == "oidc_authentication_callback"


class SignOnStart(OIDCAuthenticationRequestView):
    def get(self, request: HttpRequest) -> HttpResponse:
        start_sign_on(request)
        response: HttpResponse = super().get(request)
        return response


class Callback(OIDCAuthenticationCallbackView):
    def login_failure(self) -> HttpResponse:
        cause = getattr(self.request, "sign_on_refusal", "Try again, or ask the operator to read the log.")
        messages.error(self.request, f"Single sign-on failed. {cause}")
        response: HttpResponse = super().login_failure()
        return response
