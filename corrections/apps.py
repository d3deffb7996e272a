from importlib import import_module

from django.apps import AppConfig


class CorrectionsConfig(AppConfig):
    name = "corrections"

    def ready(self) -> None:
        from corrections.kind import CorrectionKind
        from governance.entries.kinds import register

        register(CorrectionKind())
        import_module("corrections.metric_rules")
        import_module("corrections.receivers")
