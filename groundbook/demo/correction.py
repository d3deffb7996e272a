"""A correction made once: a wrong query passes, is corrected, and the same mistake is then caught."""

from corrections.actions import CorrectionReport, report_correction
from governance.access import Actor, acting
from governance.actions import approve, transfer
from governance.models import Role
from querying.check import check_sql
from querying.schemas import CheckRequest, CheckResult
from retrieval.context import build_context
from retrieval.schemas import ContextRequest

QUESTION = "How many sessions came from each device?"
WRONG_SQL = "SELECT device, COUNT(*) FROM sessions GROUP BY device"
RIGHT_SQL = "SELECT device, COUNT(*) FROM sessions WHERE is_bot = FALSE GROUP BY device"
RULE = "Leave bots out when counting sessions. Crawlers sign in too, and far more often than people."
SAME_MISTAKE = "SELECT CAST(started_at AS DATE) AS day, COUNT(*) FROM sessions GROUP BY day"


def make_correction(agent: Actor, owner: Actor) -> CheckResult:
    """Play the loop through. Returns what the check said of the wrong query before the correction."""
    with acting(agent):
        receipt = build_context(agent, ContextRequest(question=QUESTION)).id
        before = check_sql(agent, CheckRequest(source="shop", sql=WRONG_SQL, receipt=receipt))
        report = CorrectionReport(
            rule=RULE, receipt=receipt, wrong_sql=WRONG_SQL, sql=RIGHT_SQL, severity="error"
        )
        reported = report_correction(agent, report)
    with acting(owner):
        approve(owner, reported.proposal, reported.revision)
        transfer(owner, reported.key, owner.require_person(Role.REVIEWER).name)
    return before


def repeat_mistake(agent: Actor) -> CheckResult:
    return check_sql(agent, CheckRequest(source="shop", sql=SAME_MISTAKE))
