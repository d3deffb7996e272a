from django.apps import AppConfig


class InterchangeConfig(AppConfig):
    name = "interchange"

    def ready(self) -> None:
        from interchange import receivers  # noqa: F401
