from importlib import import_module

from django.apps import AppConfig


class QueryingConfig(AppConfig):
    name = "querying"

    def ready(self) -> None:
        for module in ("alerts", "restrictions", "ruled_tables", "serving"):
            import_module(f"querying.{module}")
