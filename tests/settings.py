"""The product's settings, on embedded services that belong to this test process alone."""

import os
import tempfile

os.environ["GROUNDBOOK_HOME"] = tempfile.mkdtemp(prefix="groundbook-test-")
for variable in ("DATABASE_URL", "REDIS_URL"):
    os.environ.pop(variable, None)
# A busy machine must not change an answer.
os.environ["GROUNDBOOK_EMBEDDING_TIMEOUT"] = os.environ["GROUNDBOOK_CONTEXT_TIMEOUT"] = "60"

from groundbook.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # the real one is slow on purpose
WHITENOISE_AUTOREFRESH = True  # or each new test client would scan every static file
