from django.db.models import QuerySet

from common.errors import NotFoundError
from governance.models import Source
from schema_recall.environments.models import Environment
from sql_analysis import nearest_names
from sql_analysis.lookup import did_you_mean


def environments_of(source: Source) -> QuerySet[Environment]:
    return Environment.objects.filter(connection__source=source).select_related("connection").order_by("name")


def environment_named(source: Source, name: str) -> Environment:
    if found := environments_of(source).filter(name=name).first():
        return found
    nearest = nearest_names(name, environments_of(source).values_list("name", flat=True))
    raise NotFoundError(f"{source.name} has no environment named {name!r}.{did_you_mean(nearest)}")
