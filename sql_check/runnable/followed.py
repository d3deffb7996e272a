"""The parts of a query that the check cannot follow. Each kind that it can follow is listed here."""

from collections.abc import Iterator, Sequence

from sqlglot import exp
from sqlglot.tokens import Token, TokenType

from sql_analysis import Position, Resolution
from sql_analysis.dialects import rules_of, word_set
from sql_analysis.resolution import Relation
from sql_check.analysis.expressions import excerpt
from sql_check.findings import Finding
from sql_check.runnable.text import located, position_of, written_name

# Calls are judged by their names, in `functions`.
_FAMILIES = (exp.Func, exp.Binary, exp.Unary, exp.Predicate, exp.SetOperation, exp.JSONPathPart)
_KINDS = word_set(
    """alias attimezone bitstring boolean bracket bytestring column columndef cte cube datatype datatypeparam
    distinct fetch filter final from group groupingsets having hexstring identifier ignorenulls interval
    intervalspan join jsonkeyvalue jsonpath lambda lateral limit limitoptions literal national null offset
    order ordered qualify rawstring respectnulls rollup select slice star subquery table tablealias
    tablefromrows tablesample tuple values var where window windowspec with withingroup"""
)
# The words that the parser reads without keeping their place.
_PLAIN_WORDS = word_set(
    """at both bernoulli century current day days dayofweek dayofyear decade doy dow epoch exclude first
    following friday groups hour hours ignore isodow isoweek isoyear lambda last leading local materialized
    max microsecond microseconds millennium millisecond milliseconds minute minutes monday month months name
    nanosecond next no nulls offset only ordinal ordinality others preceding quarter quarters respect safe
    safe_offset safe_ordinal saturday second seconds sets signed sunday symmetric system thursday ties
    trailing tuesday unbounded unsigned varying wednesday week weeks within without year years zone"""
)
_WORDS = (TokenType.VAR, TokenType.IDENTIFIER)
_FIELDS_OF_JSON = {"key", "value", "ordinality"}


def unfollowed_parts(found: Resolution, tokens: Sequence[Token]) -> list[Finding]:
    """The first is enough: one odd part can make its surroundings look odd too."""
    for position, advice in (*_odd_nodes(found), *_odd_tables(found), *_odd_tokens(found, tokens)):
        return [Finding("not-followed", f"The check cannot follow {advice}", position)]
    return []


def _odd_nodes(found: Resolution) -> Iterator[tuple[Position | None, str]]:
    resolved = {id(block.select) for block in found.blocks} | {id(each.node) for each in found.relations}
    for node in found.tree.walk() if found.tree else ():
        if isinstance(node, exp.Select | exp.Table) and id(node) not in resolved:
            advice = "Move that query into a CTE."
        elif not (advice := _advice_on(node, found)):
            continue
        yield found.position(node), f"{excerpt(node, found) or node.key}. {advice}"
        return


def _advice_on(node: exp.Expr, found: Resolution) -> str:
    # Where there are no structs, PostgreSQL can take `value.name` for the call `name(value)`.
    rules = rules_of(found.dialect)
    has_fields = rules.has_structs or rules.dot_is_never_a_call
    match node:
        case exp.Column() if not all(isinstance(part, exp.Identifier | exp.Star) for part in node.parts):
            return "Write the column's name as a name."
        case exp.Column() if node.table and not (has_fields or node.is_star or found.binding(node)):
            return "" if node.name in _FIELDS_OF_JSON else "List the columns in the alias, as in AS t(x)."
        case exp.Dot() if not (has_fields or isinstance(node.expression, exp.Func) or found.binding(node)):
            return "Select the whole value."
        case exp.Identifier() if "\\" in node.name:
            return "Warehouses read a backslash in a name in different ways."
        case exp.In() if node.args.get("field"):
            return "Follow IN with a list or a SELECT."
        case exp.Join() if any(each.is_string for each in node.args.get("using") or ()):
            return "Write the column's name as a name."
        case exp.Query() if node.args.get("format") or not _has_plain_settings(node, found.dialect):
            return "Leave out its SETTINGS and FORMAT."
        case exp.RawString() if not rules.has_raw_strings:
            return "Put text in single quotes."
        case exp.DataType() if node.this == exp.DataType.Type.USERDEFINED:
            return "Cast to a built-in type."
    is_known = (isinstance(node, _FAMILIES) or node.key in _KINDS) and not isinstance(node, exp.Operator)
    return "" if is_known else "Write it with plain SELECT, JOIN, CASE and GROUP BY."


def _has_plain_settings(query: exp.Query, dialect: str) -> bool:
    """Others can lift a limit, or hide SQL in a string."""
    allowed = {f"{name} = 1" for name in rules_of(dialect).standard_settings}
    return all(setting.sql(dialect) in allowed for setting in query.args.get("settings") or ())


def _odd_tables(found: Resolution) -> Iterator[tuple[Position | None, str]]:
    for relation in found.relations:
        node, parts = relation.node, written_name(relation.node)
        if parts and isinstance(parts[-1], exp.Identifier) and not _is_certain(relation, parts, found):
            name = ".".join(part.name for part in parts)
            advice = "Name each of its tables." if "*" in name else "Name a table of the catalog, or a CTE."
            yield found.position(node), f"what {name} stands for. {advice}"


def _is_certain(relation: Relation, parts: list[exp.Expr], found: Resolution) -> bool:
    name = parts[-1].name
    if "*" in name:  # a wildcard can match tables that the catalog lacks
        return False
    if relation.table:
        return name.casefold() == relation.table.name.casefold() and found.position(*parts) is not None
    if len(parts) > 1 or not found.tree:
        return False
    rules = rules_of(found.dialect)
    if rules.dual_is_keyword and name.lower() == "dual" and not parts[0].args.get("quoted"):
        return True
    # MySQL's table names can be case-sensitive, and warehouses fold other alphabets in different ways.
    spelled = str if rules.table_case_is_a_setting or not name.isascii() else str.lower
    ctes = [cte for cte in found.tree.find_all(exp.CTE) if cte.alias.lower() == name.lower()]
    if any(spelled(cte.alias) != spelled(name) for cte in ctes):
        return False
    return bool(relation.blocks) or any(_recurs(cte, relation.node, found.dialect) for cte in ctes)


def _recurs(cte: exp.CTE, reference: exp.Expr, dialect: str) -> bool:
    """Anywhere but in the last branch of a recursive UNION, a CTE's own name can mean a stored table."""
    is_recursive = rules_of(dialect).ctes_always_recur or bool(
        cte.parent and cte.parent.args.get("recursive")
    )
    union = cte.this
    is_plain = isinstance(union, exp.Union) and not union.args.get("by_name")
    return is_recursive and is_plain and any(node is reference for node in union.expression.walk())


def _odd_tokens(found: Resolution, tokens: Sequence[Token]) -> Iterator[tuple[Position | None, str]]:
    """The parser drops some of what it reads, such as an argument that it does not expect."""
    for token in (each for each in tokens if each.token_type == TokenType.SEMICOLON):
        yield position_of(token, found.sql), "a script. Send one SELECT."
    read, kinds = located(found), [None, *(token.token_type for token in tokens), None]
    for before, token, after in zip(kinds, tokens, kinds[2:], strict=False):
        is_lost = token.token_type in _WORDS and token.start not in read
        is_label = before == TokenType.COLLATE or after in (TokenType.L_PAREN, TokenType.FARROW)
        if is_lost and not is_label and token.text.lower() not in _PLAIN_WORDS:
            yield position_of(token, found.sql), f"the word {token.text[:80]} here. Write it another way."
    selects = sum(1 for _ in found.tree.find_all(exp.Select)) if found.tree else 0
    if kinds.count(TokenType.SELECT) > selects:
        yield None, "one of the subqueries. Move it into a CTE."
