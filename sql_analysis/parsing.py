"""Text to a syntax tree, refusing anything but one read-only query of a sane size."""

import re
from itertools import accumulate, pairwise

from sqlglot import Dialect, exp
from sqlglot.errors import ParseError
from sqlglot.tokens import Token, TokenType

from common.limits import MAX_SQL
from sql_analysis.dialects import rules_of, word_set
from sql_analysis.resolution import Position, SqlProblem

MAX_NESTING = 30
# The parser backtracks, exponentially on some inputs. Counting the nodes it builds bounds its time.
PARSER_NODES_PER_TOKEN = 20
MAX_PARSER_NODES = 100_000

_STATEMENTS = word_set(
    """alter analyze attach begin call checkpoint cluster comment commit copy create deallocate declare delete
    desc describe detach do drop exec execute explain export grant import insert install kill listen load lock
    merge notify optimize pragma prepare put refresh reindex rename replace reset revoke rollback savepoint
    set show start truncate unload update upsert use vacuum"""
)
_ACTING_FUNCTIONS = re.compile(
    r"nextval|setval|set_config|load_extension|writefile|get_lock|release_lock|dblink(_exec)?"
    r"|lo_(import|export|unlink|creat|create|put|from_bytea)|pg_(try_)?advisory_\w+|pg_stat_reset\w*"
    r"|pg_(terminate_backend|cancel_backend|reload_conf|notify|switch_wal|rotate_logfile|promote)"
    r"|pg_(create|drop)_\w+|system\$(abort|cancel)_\w+",
    re.IGNORECASE,
)
_WRITES = (exp.DML, exp.DDL, exp.Drop, exp.Alter, exp.Command, exp.TruncateTable)
_DEPTH = {TokenType.L_PAREN: 1, TokenType.L_BRACKET: 1, TokenType.R_PAREN: -1, TokenType.R_BRACKET: -1}
_CLAUSE_ENDS = {TokenType.FROM, TokenType.WHERE, TokenType.GROUP_BY, TokenType.ORDER_BY, TokenType.COMMA}
TOO_DEEP = SqlProblem("too-complex", "The SQL is too deeply nested to check. Split it into CTEs.")


class UnreadableError(Exception):
    def __init__(self, problem: SqlProblem) -> None:
        super().__init__(problem.message)
        self.problem = problem


def parse_query(sql: str, dialect: str) -> exp.Expr:
    return query_from(sql, tokenize(sql, dialect), dialect)


def query_from(sql: str, tokens: list[Token], dialect: str) -> exp.Expr:
    _require_one_query(sql, tokens)
    tree = parse_statement(sql, tokens, dialect)
    require_read_only(sql, tree)
    if not isinstance(tree, exp.Query | exp.Values | exp.Pivot):
        raise _refusal("syntax", "This is not a query. Start with SELECT or WITH.", sql, tokens[0])
    has_empty_select = any(not select.expressions for select in tree.find_all(exp.Select))
    if has_empty_select and not rules_of(dialect).allows_empty_select:
        raise UnreadableError(SqlProblem("syntax", "A SELECT names nothing to select."))
    return tree


def parse_expression(sql: str, dialect: str) -> exp.Expr:
    tokens = tokenize(sql, dialect)
    if semicolon := next((token for token in tokens if token.token_type == TokenType.SEMICOLON), None):
        raise _refusal("syntax", "An expression cannot contain a semicolon.", sql, semicolon)
    tree = parse_statement(sql, tokens, dialect)
    require_read_only(sql, tree)
    if not isinstance(
        tree,
        exp.Condition
        | exp.Subquery
        | exp.Filter
        | exp.WithinGroup
        | exp.AtTimeZone
        | exp.IgnoreNulls
        | exp.Interval,
    ):
        raise _refusal("syntax", "Give one expression, with no SELECT, WHERE or alias.", sql, tokens[0])
    return tree


def tokenize(sql: str, dialect: str) -> list[Token]:
    if len(sql) > MAX_SQL:
        raise UnreadableError(SqlProblem("too-complex", f"The SQL is longer than {MAX_SQL:,} characters."))
    if re.search(r"[\x00\ud800-\udfff]", sql):
        raise UnreadableError(SqlProblem("syntax", "The SQL contains a NUL or half of a surrogate pair."))
    known = Dialect.get_or_raise(dialect)
    try:
        tokens = known.tokenize(sql)
    except Exception as error:
        message = "The SQL cannot be read: a quote or a comment is never closed, or a literal is malformed."
        raise UnreadableError(SqlProblem("syntax", message)) from error
    if all(token.token_type == TokenType.SEMICOLON for token in tokens):
        raise UnreadableError(SqlProblem("syntax", "There is no SQL here."))
    if max(accumulate(_DEPTH.get(token.token_type, 0) for token in tokens)) > MAX_NESTING:
        raise UnreadableError(TOO_DEEP)
    if any(note.startswith(rules_of(dialect).runs_comments) for token in tokens for note in token.comments):
        message = "MySQL runs what is inside /*! */, so the query cannot be checked. Remove that comment."
        raise UnreadableError(SqlProblem("not-read-only", message))
    return tokens


def _require_one_query(sql: str, tokens: list[Token]) -> None:
    """Decided from the tokens, so that a write is called one even where the parser cannot read it."""
    first = next(token for token in tokens if token.token_type != TokenType.SEMICOLON)
    if (verb := first.text.partition(" ")[0]).lower() in _STATEMENTS:
        raise _refusal("not-read-only", f"{verb.upper()} is not a query. Send one SELECT.", sql, first)
    for before, token in pairwise(tokens[tokens.index(first) :]):
        if before.token_type == TokenType.SEMICOLON and token.token_type != TokenType.SEMICOLON:
            raise _refusal("not-read-only", "A second statement starts here. Send one query.", sql, token)
        if token.token_type == TokenType.INTO and before.token_type not in (TokenType.DOT, TokenType.ALIAS):
            raise _refusal("not-read-only", "INTO stores rows. Send a query that only reads.", sql, token)


def parse_statement(sql: str, tokens: list[Token], dialect: str) -> exp.Expr:
    budget = min(MAX_PARSER_NODES, 2_000 + PARSER_NODES_PER_TOKEN * len(tokens))
    try:
        trees = Dialect.get_or_raise(dialect).parser(max_nodes=budget).parse(tokens, sql)
    except ParseError as error:
        raise UnreadableError(_syntax_problem(sql, tokens, error)) from error
    except Exception as error:  # sqlglot's function builders fail in their own ways on wrong arguments
        message = "The SQL cannot be read. Check the arguments of its functions."
        raise UnreadableError(SqlProblem("syntax", message)) from error
    if not rules_of(dialect).allows_trailing_commas:
        _refuse_stray_commas(sql, tokens)
    tree = next((tree for tree in trees if tree and not isinstance(tree, exp.Semicolon)), None)
    if tree is None:
        raise _refusal("syntax", "This is not a query. Start with SELECT or WITH.", sql, tokens[0])
    return tree


def _refuse_stray_commas(sql: str, tokens: list[Token]) -> None:
    """The parser forgives these; the warehouse will not."""
    for token, after in zip(tokens, [*(token.token_type for token in tokens[1:]), None], strict=True):
        if token.token_type == TokenType.COMMA and after in (*_CLAUSE_ENDS, TokenType.R_PAREN, None):
            raise _refusal("syntax", "Nothing follows this comma. Remove it.", sql, token)


def _syntax_problem(sql: str, tokens: list[Token], error: ParseError) -> SqlProblem:
    if isinstance(error.__cause__, RecursionError):
        return TOO_DEEP
    detail = error.errors[0] if error.errors else {}
    if "Maximum number of AST nodes" in str(detail.get("description")):
        return SqlProblem("too-complex", "The SQL is too large to check. Give each JOIN its ON, or split it.")
    at = next((t for t in tokens if (t.line, t.col) == (detail.get("line"), detail.get("col"))), tokens[-1])
    reason = str(detail.get("description", ""))
    if not reason.startswith("Expect") or "<" in reason:  # the others speak of the parser's own classes
        reason = "Something is missing or out of place"
    position = Position.between(sql, at.start, at.end + 1)
    return SqlProblem("syntax", f"Syntax error near {at.text[:40]!r}. {reason.rstrip('.')}.", position)


def require_read_only(sql: str, tree: exp.Expr) -> None:
    for node in tree.walk():
        if isinstance(node, _WRITES):
            message = f"{node.key.upper()} changes the warehouse. Send a query that only reads."
        elif isinstance(node, exp.Lock):
            message = "FOR UPDATE and FOR SHARE lock rows. Remove the locking clause."
        elif isinstance(node, exp.NextValueFor):
            message = "NEXT VALUE FOR advances a sequence. Remove it."
        elif isinstance(node, exp.Anonymous) and _ACTING_FUNCTIONS.fullmatch(node.name):
            message = f"{node.name}() acts on the warehouse or the session. Remove the call."
        else:
            continue
        raise UnreadableError(SqlProblem("not-read-only", message, Position.of(sql, node)))


def _refusal(rule: str, message: str, sql: str, token: Token) -> UnreadableError:
    return UnreadableError(SqlProblem(rule, message, Position.between(sql, token.start, token.end + 1)))
