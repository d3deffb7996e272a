from django.apps import AppConfig


class SchemaRecallConfig(AppConfig):
    name = "schema_recall"
