"""What a draft computes, for the person who decides. It is never stored, so it cannot go stale."""

from governance.content import Content
from knowledge.content import DictionaryEntry, Metric
from knowledge.row_expressions import Dimension, Segment
from sql_analysis.markdown import code_span
from suggestions.reading.names import listed


def computation_of(content: Content) -> str:
    """Return one sentence of Markdown, or nothing for an entry that computes nothing."""
    match content:
        case Metric(formula=str(formula)):
            return f"{code_span(formula)}."
        case Metric(table=str(table), expression=str(expression), filters=filters):
            where = f", where {listed([code_span(each) for each in filters])}" if filters else ""
            return f"{code_span(expression)} over {code_span(table)}{where}."
        case Dimension():
            return f"{code_span(content.expression)}, for each row of {code_span(content.table)}."
        case Segment():
            return f"The rows of {code_span(content.table)} where {code_span(content.expression)}."
        case DictionaryEntry(table=str(table), required_filter=str(condition)):
            return f"Only rows of {code_span(table)} where {code_span(condition)} are counted."
    return ""
