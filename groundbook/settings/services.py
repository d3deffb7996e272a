"""PostgreSQL, Redis, Celery, e-mail and logs."""

import dj_database_url

from groundbook.embedded.servers import Postgres, Redis
from groundbook.settings.environment import HOME, env

DATABASES = {"default": dj_database_url.parse(env.str("DATABASE_URL", "") or Postgres(HOME).url())}
DATABASES["default"]["CONN_HEALTH_CHECKS"] = True
DATABASES["default"]["DISABLE_SERVER_SIDE_CURSORS"] = True
DATABASES["default"].setdefault("OPTIONS", {})["pool"] = {
    "min_size": 1,
    "max_size": env.int("GROUNDBOOK_DATABASE_CONNECTIONS", 20),
    "timeout": 10,
    "reconnect_timeout": 5,  # or its back-off would keep a process waiting long after PostgreSQL returns
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL: str = env.str("REDIS_URL", "") or Redis(HOME).url()
CELERY_BROKER_URL = REDIS_URL.replace("unix://", "redis+socket://")
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_TRANSPORT_OPTIONS = {"socket_connect_timeout": 2, "socket_timeout": 5, "max_retries": 0}
CELERY_TASK_DEFAULT_QUEUE = "default"
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_BEAT_SCHEDULE = {"sweep": {"task": "governance.sweep", "schedule": 10, "options": {"expires": 10}}}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"sqlglot": {"level": "ERROR"}, "django.request": {"level": "ERROR"}},
}
