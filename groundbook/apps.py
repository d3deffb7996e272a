from importlib import import_module

from django.apps import AppConfig


class GroundbookConfig(AppConfig):
    name = "groundbook"

    def ready(self) -> None:
        import_module("groundbook.celery")
