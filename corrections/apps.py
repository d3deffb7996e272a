from django.apps import AppConfig

from governance.kinds import register
from governance.signals import erasing


class CorrectionsConfig(AppConfig):
    name = "corrections"

    def ready(self) -> None:
        from corrections.actions import erase_reports
        from corrections.kind import CorrectionKind

        register(CorrectionKind())
        erasing.connect(erase_reports)
