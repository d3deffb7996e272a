from django.apps import AppConfig
from django.db.models.signals import post_migrate


class KnowledgeConfig(AppConfig):
    name = "knowledge"

    def ready(self) -> None:
        from governance.entries.kinds import register
        from knowledge import sensitive  # noqa: F401
        from knowledge.kinds.dictionary import DictionaryKind
        from knowledge.kinds.metric import MetricKind
        from knowledge.kinds.row_expressions import DimensionKind, SegmentKind
        from knowledge.receivers import pin_after_upgrade

        register(MetricKind())
        register(DimensionKind())
        register(SegmentKind())
        register(DictionaryKind())
        post_migrate.connect(pin_after_upgrade, sender=self)
