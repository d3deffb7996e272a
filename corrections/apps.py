from django.apps import AppConfig

from governance.kinds import register
from governance.signals import erasing


class CorrectionsConfig(AppConfig):
    name = "corrections"

    def ready(self) -> None:
        from corrections.kind import CorrectionKind
        from corrections.models import erase_reports

        register(CorrectionKind())
        erasing.connect(erase_reports)
