from sql_check.runnable import refusals_to_run
from sql_check.runnable.text import resolve_plain


def refusals_of(sql, catalog, *marks, **options):
    return refusals_to_run(resolve_plain(sql, catalog), catalog, *marks, **options)
