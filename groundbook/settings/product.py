"""Settings that Groundbook's own code reads."""

from common import limits
from groundbook.settings.environment import EMBEDDED, env

EMBEDDING_MODEL: str = env.str("GROUNDBOOK_EMBEDDING_MODEL", "onnx:Xenova/all-MiniLM-L6-v2")
EMBEDDING_TIMEOUT: float = env.float("GROUNDBOOK_EMBEDDING_TIMEOUT", 5)
CONTEXT_TIMEOUT: float = env.float("GROUNDBOOK_CONTEXT_TIMEOUT", 10)
INDEX_CACHE_MB: int = env.int("GROUNDBOOK_INDEX_CACHE_MB", 400)

SOURCE_FILES: list[str] = env.list("GROUNDBOOK_SOURCE_FILES", default=["/"] if EMBEDDED else [])
SOURCE_HOSTS: list[str] = env.list("GROUNDBOOK_SOURCE_HOSTS", default=["*"] if EMBEDDED else [])
SYNC_TIMEOUT_SECONDS: int = env.int("GROUNDBOOK_SYNC_TIMEOUT", 900)
WEBHOOK_HOSTS: list[str] = env.list(
    "GROUNDBOOK_WEBHOOK_HOSTS", default=["*" if EMBEDDED else "hooks.slack.com"]
)
METRICS_TOKEN: str = env.str("GROUNDBOOK_METRICS_TOKEN", "")

LLM_URL: str = env.str("GROUNDBOOK_LLM_URL", "")
LLM_MODEL: str = env.str("GROUNDBOOK_LLM_MODEL", "")
LLM_API_KEY: str = env.str("GROUNDBOOK_LLM_API_KEY", "")
RESTATE_TIMEOUT: float = env.float("GROUNDBOOK_RESTATE_TIMEOUT", 5)

QUERIES_AT_ONCE: int = max(1, env.int("GROUNDBOOK_QUERIES_AT_ONCE", 8))
QUERY_QUEUE_TIMEOUT: float = env.float("GROUNDBOOK_QUERY_QUEUE_TIMEOUT", 10)
QUERY_MEMORY_MB: int = env.int("GROUNDBOOK_QUERY_MEMORY_MB", limits.QUERY_MEMORY_MB)
QUERY_DISK_MB: int = env.int("GROUNDBOOK_QUERY_DISK_MB", limits.QUERY_DISK_MB)

SECOND_PROCESS: bool = env.bool("GROUNDBOOK_SECOND_PROCESS", False)  # `groundbook serve` turns it on
REQUESTS_PER_MINUTE: int = env.int("GROUNDBOOK_REQUESTS_PER_MINUTE", 60_000)
QUEUE_TIMEOUT: float = env.float("GROUNDBOOK_QUEUE_TIMEOUT", 5)
MAX_BODY_BYTES: int = env.int("GROUNDBOOK_MAX_BODY_MB", 2) * 2**20
MAX_UPLOAD_BYTES: int = env.int("GROUNDBOOK_MAX_UPLOAD_MB", 200) * 2**20
