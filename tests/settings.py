"""The product's settings, in a throw-away data folder. SIGNBOOK_TEST_DATABASE_URL chooses PostgreSQL."""

import atexit
import os
import shutil
import tempfile

for name in [
    name for name in os.environ if name.startswith("SIGNBOOK_") and not name.startswith("SIGNBOOK_TEST_")
]:
    del os.environ[name]
os.environ["SIGNBOOK_HOME"] = tempfile.mkdtemp(prefix="signbook-tests-")
atexit.register(shutil.rmtree, os.environ["SIGNBOOK_HOME"], ignore_errors=True)
os.environ["SIGNBOOK_DATABASE_URL"] = os.environ.get("SIGNBOOK_TEST_DATABASE_URL", "")

from config.settings import *  # noqa: E402, F403
from config.settings import DATA_FOLDER, DATABASES, INSTALLED_APPS, MIDDLEWARE, SSO_APPS, SSO_MIDDLEWARE  # noqa: E402

if not os.environ.pop("SIGNBOOK_DATABASE_URL"):
    # A file, as in production: SQLite's in-memory databases lock differently.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_FOLDER / "test.sqlite3")}
    # No test cuts the power, so none needs to wait for the disk.
    DATABASES["default"]["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
# The live server's threads would otherwise keep the test database open.
DATABASES["default"]["CONN_MAX_AGE"] = 0
# With no provider set up, until a test starts one.
INSTALLED_APPS += SSO_APPS
MIDDLEWARE += SSO_MIDDLEWARE
# Each test client would otherwise list every static file when it starts.
WHITENOISE_AUTOREFRESH = True
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
