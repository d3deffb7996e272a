from importlib import import_module

from django.apps import AppConfig


class SchemaRecallConfig(AppConfig):
    name = "schema_recall"

    def ready(self) -> None:
        import_module("schema_recall.environments.models")
        import_module("schema_recall.receivers")
