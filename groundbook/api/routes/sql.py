from ninja import Router

from corrections import check
from corrections.check import CheckRequest, CheckResult
from groundbook.api.middleware import ApiRequest

router = Router(tags=["SQL"])


@router.post("sql/check")
def check_sql(request: ApiRequest, query: CheckRequest) -> CheckResult:
    """Check a query against the catalog and the approved rules. It is never run."""
    return check.check_sql(request.actor, query)
