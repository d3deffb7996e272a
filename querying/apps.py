from importlib import import_module

from django.apps import AppConfig


class QueryingConfig(AppConfig):
    name = "querying"

    def ready(self) -> None:
        import_module("querying.restrictions")
