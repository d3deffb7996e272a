from django.urls import include, path, re_path
from django.views.generic import RedirectView

from groundbook.console.navigation import page_modules
from groundbook.console.views import not_found

_pages = [pattern for module in page_modules() for pattern in module.urlpatterns]
_to_console = RedirectView.as_view(pattern_name="console:home")

urlpatterns = [
    re_path(r"^(?:admin/?|console)?$", _to_console),
    path("console/", include((_pages, "console"))),
    re_path(r"^console/", not_found),
]
