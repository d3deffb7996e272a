from django.db import connection

from governance.access import Actor


def lock_memory(actor: Actor) -> None:
    """Serialise this workspace's writes to memory until the transaction ends, so keys and quotas hold.

    Take `lock_knowledge` first where both are needed. Readers never wait for this lock.
    """
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [f"memory {actor.workspace.id}"]
        )
