from importlib.util import find_spec

from django.urls import include, path

from groundbook.api.app import api
from groundbook.health import healthz

urlpatterns = [
    path("healthz", healthz),
    path("api/v1/", api.urls),
]
if find_spec("groundbook.console"):
    urlpatterns.append(path("", include("groundbook.console.urls")))
