"""The console as a signed-in member sees it."""

from django.test import Client
from django.urls import reverse


def url(name, *arguments):
    return reverse(f"console:{name}", args=arguments)


def signed_in(actor):
    """A test client with the actor's session."""
    client = Client()
    client.force_login(actor.member.user, backend="django.contrib.auth.backends.ModelBackend")
    return client


def text_of(response):
    """The HTML of a page that must have opened."""
    assert response.status_code == 200, response.content.decode()
    return response.content.decode()
