from django.http import HttpResponse
from django.urls import path

from groundbook.console.navigation import NavItem
from groundbook.console.views import ConsoleRequest, page, render


@page()
def home(request: ConsoleRequest) -> HttpResponse:
    return render(request, "console/base.html", {"title": "Home"})


navigation = [NavItem("Home", "home", "home", order=0)]
urlpatterns = [path("", home, name="home")]
