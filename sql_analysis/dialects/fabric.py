"""Microsoft Fabric's warehouse."""

from sql_analysis.dialects.base import DialectRules


class FabricRules(DialectRules):
    case = "exact"

    cuts_averages = True
