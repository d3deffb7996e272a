from django.db import OperationalError, connection
from django.http import HttpRequest, JsonResponse


def healthz(request: HttpRequest) -> JsonResponse:
    """Answering needs PostgreSQL, but neither Redis nor a worker."""
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except OperationalError:
        return JsonResponse({"status": "PostgreSQL is unreachable"}, status=503)
    return JsonResponse({"status": "ok"})
