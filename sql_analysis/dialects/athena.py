"""Amazon Athena."""

from sql_analysis.dialects.presto import PrestoRules


class AthenaRules(PrestoRules):
    pass
