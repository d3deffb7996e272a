"""Secrets, hosts, HTTPS and signing in."""

from datetime import timedelta
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from governance.attributes import ATTRIBUTE_NAME
from groundbook.settings.environment import HOME, env

SECRET_KEY = env.str("GROUNDBOOK_SECRET_KEY", "") or HOME.secret_key()
SECRET_KEY_FALLBACKS = env.list("GROUNDBOOK_FORMER_SECRET_KEYS", default=[])

PUBLIC_URL: str = env.str("GROUNDBOOK_URL", "http://127.0.0.1:8000").rstrip("/")
_public = urlsplit(PUBLIC_URL)
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", _public.hostname or "localhost"]
ALLOWED_HOSTS += env.list("GROUNDBOOK_ALLOWED_HOSTS", default=[])
CSRF_TRUSTED_ORIGINS = [f"{_public.scheme}://{_public.netloc}"]

if _public.scheme == "https":
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^healthz$", "^metrics$"]  # asked from inside, past the proxy
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "script-src": ["'self'", "'unsafe-eval'"],  # Alpine, in the console's shell, evaluates its attributes
        "style-src": ["'self'", "'unsafe-inline'"],
        "img-src": ["'self'", "data:"],
        "object-src": ["'none'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
]
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AXES_FAILURE_LIMIT = 8
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_DISABLE_ACCESS_LOG = True
AXES_ENABLE_ADMIN = False
AXES_LOCKOUT_CALLABLE = "groundbook.web.lockout.locked_out"


def _attribute_and_claim(item: str) -> tuple[str, str]:
    name, _, claim = (part.strip() for part in item.partition("="))
    if not ATTRIBUTE_NAME.fullmatch(name):
        raise ImproperlyConfigured(
            f"GROUNDBOOK_OIDC_ATTRIBUTES: {name!r} cannot name an attribute. Write NAME or NAME=CLAIM, "
            "with a NAME of ASCII letters, digits and underscores."
        )
    return name, claim or name


OIDC_ISSUER = env.str("GROUNDBOOK_OIDC_ISSUER", "")
OIDC_ENABLED = bool(OIDC_ISSUER)
if OIDC_ENABLED:
    AUTHENTICATION_BACKENDS.append("groundbook.single_sign_on.Backend")
    OIDC_RP_CLIENT_ID = env.str("GROUNDBOOK_OIDC_CLIENT_ID")
    OIDC_RP_CLIENT_SECRET = env.str("GROUNDBOOK_OIDC_CLIENT_SECRET")
    OIDC_OP_AUTHORIZATION_ENDPOINT = env.str("GROUNDBOOK_OIDC_AUTHORIZATION_URL")
    OIDC_OP_TOKEN_ENDPOINT = env.str("GROUNDBOOK_OIDC_TOKEN_URL")
    OIDC_OP_USER_ENDPOINT = env.str("GROUNDBOOK_OIDC_USERINFO_URL")
    OIDC_OP_JWKS_ENDPOINT = env.str("GROUNDBOOK_OIDC_JWKS_URL")
    OIDC_RP_SCOPES = " ".join(
        dict.fromkeys(["openid", "email", *env.list("GROUNDBOOK_OIDC_SCOPES", default=[])])
    )
    # The claim that supplies each attribute.
    OIDC_ATTRIBUTES = dict(map(_attribute_and_claim, env.list("GROUNDBOOK_OIDC_ATTRIBUTES", default=[])))
    OIDC_RP_SIGN_ALGO = "RS256"
    OIDC_USE_PKCE = True
    OIDC_TIMEOUT = 10
    OIDC_AUTHENTICATE_CLASS = "groundbook.single_sign_on.SignOnStart"
    OIDC_CALLBACK_CLASS = "groundbook.single_sign_on.Callback"
    AXES_WHITELIST_CALLABLE = "groundbook.single_sign_on.is_callback"
    LOGIN_REDIRECT_URL_FAILURE = "/console/"
