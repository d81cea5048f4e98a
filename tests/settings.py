"""The product's settings, in a home of the tests' own.

The tests use SQLite unless TEST_DATABASE_URL (and TEST_REDIS_URL) are set. They never read
DATABASE_URL, which may name a real installation.
"""

import atexit
import os
import shutil
import tempfile
from urllib.parse import urlsplit

from config.core.collector import collect_garbage_rarely
from tests.support.environment import forget_real_settings

collect_garbage_rarely()
forget_real_settings()
os.environ["COUNTERSIGN_HOME"] = tempfile.mkdtemp(prefix="countersign-tests-")
atexit.register(shutil.rmtree, os.environ["COUNTERSIGN_HOME"], ignore_errors=True)
for _name in ("DATABASE_URL", "REDIS_URL"):
    os.environ[_name] = os.environ.get(f"TEST_{_name}", "")
if os.environ["REDIS_URL"]:  # Under `pytest -n`, each further process takes the next database.
    _redis = urlsplit(os.environ["REDIS_URL"])
    _number = int(_redis.path[1:] or 0) + int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
    os.environ["REDIS_URL"] = _redis._replace(path=f"/{_number}").geturl()

from config.settings import *  # noqa: E402, F403
from config.settings import DATABASE_URL, DATABASES, MIDDLEWARE  # noqa: E402

# The servers that tests start share the tests' database, so SQLite's is a file.
_name = f"test_countersign_{os.getpid()}" if DATABASE_URL else DATABASES["default"]["NAME"]
DATABASES["default"]["TEST"] = {"NAME": _name}

# Each test client would first list every static file. The servers that tests start keep it.
MIDDLEWARE = [each for each in MIDDLEWARE if not each.startswith("servestatic.")]
