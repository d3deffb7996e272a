from django.apps import AppConfig


class InterchangeConfig(AppConfig):
    name = "interchange"

    def ready(self) -> None:
        from governance.signals import erasing
        from interchange.actions import forget_entry

        erasing.connect(forget_entry)
