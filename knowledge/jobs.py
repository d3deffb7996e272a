from governance.access import acting, lock_knowledge
from governance.entries.lookup import Lookup
from governance.job_queue import JobRun, job
from governance.models import Alert
from governance.notifications.alerts import tell_owners
from governance.queries import servable
from knowledge.pinning import lost_route

RECHECK_JOB = "recheck-routes"
_CAUSE = "A join has changed, and this metric gives no figure."


@job(RECHECK_JOB)
def recheck_routes(run: JobRun) -> None:
    """Alert the owners of metrics that were approved with a join that has been edited, retired or refused."""
    with acting(run.actor) as actor:
        lock_knowledge(actor)
        lookup, metrics = Lookup(actor), list(servable(actor).filter(entry__kind="metric"))
        lookup.preload(each.entry.key for each in metrics)
        causes = {each.entry_id: lost_route(each.entry.key, lookup) for each in metrics}
        messages = {entry_id: f"{_CAUSE} {cause}" for entry_id, cause in causes.items() if cause}
        earlier = Alert.objects.filter(workspace=actor.workspace, message__startswith=_CAUSE)
        earlier.exclude(entry__in=messages).delete()
        tell_owners(actor, Alert.Reason.RECHECK, messages)
