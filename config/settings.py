"""All settings come from the environment; docs/settings.md lists them."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
from django.core.exceptions import ImproperlyConfigured

from config import environment
from config.environment import choice, env, networks, setting
from core.accounts.sso.configuration import read_providers
from core.environment import debugging, is_on
from core.home import create_data_folder, read_or_create_key
from core.text.limits import MEGABYTE, limit

django_stubs_ext.monkeypatch()
environment.require_readable_files()

DATA_FOLDER = create_data_folder()
DEBUG = debugging()
REDIS_URL = setting(
    "SIGNBOOK_REDIS_URL", environment.redis_url, "look like redis://HOST:6379/0, or rediss://"
)
PUBLIC_URL = setting("SIGNBOOK_PUBLIC_URL", environment.public_url, "look like https://signbook.example.com")

# Keys

SECRET_KEY = env.str("SIGNBOOK_SECRET_KEY", "")
ENCRYPTION_KEYS = env.list("SIGNBOOK_ENCRYPTION_KEY", default=[])
ENCRYPTION_KEY_FILE = DATA_FOLDER / "encryption.key"
if REDIS_URL and not (SECRET_KEY and ENCRYPTION_KEYS):
    raise ImproperlyConfigured(
        "With SIGNBOOK_REDIS_URL, set SIGNBOOK_SECRET_KEY and SIGNBOOK_ENCRYPTION_KEY: "
        "every process needs the same ones."
    )
SECRET_KEY_FILE = None if SECRET_KEY else DATA_FOLDER / "secret.key"
SECRET_KEY = read_or_create_key(SECRET_KEY_FILE) if SECRET_KEY_FILE else SECRET_KEY

# Apps

INSTALLED_APPS = [
    "unfold.apps.BasicAppConfig",
    "config.apps.AdminConfig",
    "config.apps.AuthConfig",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django_htmx",
    "ninja",
    "core.pages",
    "core.accounts",
    "core.jobs",
    "core.repos",
    "core.repos.github",
    "core.alerts",
    "learnings.recorder",
    "learnings.agents",
    "claudestep",
    "learnings.signs",
    "learnings.signs.guards",
    "dashboard",
    "dashboard.rollups",
    "dashboard.budgets",
    "dashboard.reports",
]

# Web

ROOT_URLCONF = "config.urls"
WSGI_APPLICATION = "config.wsgi.application"
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "core.pages.middleware.ContentSecurityPolicyMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "config.logs.log_requests",
    "core.pages.middleware.refuse_nul_in_address",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "core.pages.middleware.SignInMiddleware",
    "core.pages.middleware.RefusalMiddleware",
]

PACKAGE = Path(__file__).resolve().parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # A wheel carries the templates inside this package; a checkout has them beside it.
        "DIRS": [PACKAGE / "templates" if (PACKAGE / "templates").is_dir() else PACKAGE.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "core.accounts.actors.template_context",
            ],
        },
    }
]

STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS += setting(
    "SIGNBOOK_ALLOWED_HOSTS", environment.host_names, "list host names, with no scheme or port."
)
if public_host := urlsplit(PUBLIC_URL).hostname:
    ALLOWED_HOSTS.append(public_host)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.lower().startswith("https:"):
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    # A forged header only skips the forger's own redirect, so it is accepted from any caller.
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    # Health checks and scripts may bypass the proxy. A redirect would come too late to protect their token.
    SECURE_REDIRECT_EXEMPT = [r"^healthz$", r"^api/"]
    # Browsers' preload lists require at least a year, so this default adds no domain to them.
    SECURE_HSTS_SECONDS = setting(
        "SIGNBOOK_HSTS_SECONDS", int, "be a whole number.", default=str(180 * 24 * 60 * 60)
    )
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True
TRUSTED_PROXIES = networks("SIGNBOOK_TRUSTED_PROXIES", default="127.0.0.0/8,::1")

# Cookies ignore ports, so Django's default names would clash with other sites on localhost.
SESSION_COOKIE_NAME = "signbook_session"
CSRF_COOKIE_NAME = "signbook_csrf"

DATA_UPLOAD_MAX_MEMORY_SIZE = limit("SIGNBOOK_MAX_BODY_MB", 5) * MEGABYTE
API_REQUESTS_PER_SECOND = limit("SIGNBOOK_MAX_REQUESTS_PER_SECOND", 200)
NINJA_PAGINATION_CLASS = "core.pages.api.Pagination"
NINJA_PAGINATION_MAX_LIMIT = 1000

TIME_ZONE = setting(
    "SIGNBOOK_TIME_ZONE", environment.time_zone, "name a time zone, such as Europe/Paris.", default="UTC"
)
USE_I18N = False
LANGUAGES = [("en", "English")]  # Unfold goes through this list for every page.
FORMAT_MODULE_PATH = "config.formats"

UNFOLD = {
    "SITE_TITLE": "Signbook",
    "SITE_HEADER": "Signbook",
    "SITE_SYMBOL": "signpost",
    "SITE_URL": None,
    "SHOW_HISTORY": False,
    "SHOW_VIEW_ON_SITE": False,
    # Functions, because Unfold tries to import each string that has a dot, for every page.
    "SITE_FAVICONS": [
        {"rel": "icon", "type": "image/svg+xml", "href": lambda _: f"{STATIC_URL}signbook/icon.svg"}
    ],
    "STYLES": [lambda _: f"{STATIC_URL}signbook/signbook.css"],
    "SCRIPTS": [lambda _: f"{STATIC_URL}signbook/signbook.js", lambda _: f"{STATIC_URL}signbook/charts.js"],
    "COLORS": {
        "primary": {
            "50": "#f0fdfa",
            "100": "#ccfbf1",
            "200": "#99f6e4",
            "300": "#5eead4",
            "400": "#2dd4bf",
            "500": "#14b8a6",
            "600": "#0f766e",
            "700": "#115e59",
            "800": "#134e4a",
            "900": "#0b3b38",
            "950": "#042f2e",
        }
    },
}

# Accounts

AUTH_USER_MODEL = "accounts.User"
LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
LOGOUT_REDIRECT_URL = "admin:login"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
PASSWORD_RESET_TIMEOUT = 24 * 60 * 60

SSO_PROVIDERS = read_providers(env)
SSO_SESSION_HOURS = limit("SIGNBOOK_SSO_SESSION_HOURS", 24)
SSO_ROLE = choice("SIGNBOOK_SSO_ROLE", ["viewer", "reviewer", "none"], default="viewer")
SSO_APPS = ["allauth", "allauth.account", "allauth.socialaccount"]
SSO_MIDDLEWARE = ["allauth.account.middleware.AccountMiddleware"]
if SSO_PROVIDERS:
    INSTALLED_APPS += SSO_APPS
    MIDDLEWARE += SSO_MIDDLEWARE
SOCIALACCOUNT_ADAPTER = "core.accounts.sso.adapter.Adapter"
SOCIALACCOUNT_QUERY_EMAIL = True
SOCIALACCOUNT_REQUESTS_TIMEOUT = 10

# Database

database: dict[str, Any] = setting(
    "SIGNBOOK_DATABASE_URL",
    environment.database_config,
    "look like postgres://USER:PASSWORD@HOST:5432/NAME or sqlite:///PATH. "
    "Percent-encode any / ? # or @ in a password.",
) or {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_FOLDER / "signbook.sqlite3"}
if database.get("ENGINE") == "django.db.backends.sqlite3":
    database["ENGINE"] = "config.sqlite"
    # Without these, concurrent writers fail with "database is locked" instead of waiting their turn.
    database["OPTIONS"] = {
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA cache_size=-16000; PRAGMA temp_store=MEMORY",
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
    }
else:
    if not find_spec("psycopg"):
        raise ImproperlyConfigured("PostgreSQL needs psycopg. Install Signbook with its `postgres` extra.")
    database["OPTIONS"] = {"connect_timeout": 5, **database.get("OPTIONS", {})}
DATABASES = {"default": {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True, **database}}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# The API's throttle counts in the shared cache, which every web process sees.
CACHES: dict[str, dict[str, Any]] = {
    name: {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"} for name in ("default", "shared")
}
if REDIS_URL:
    if not find_spec("redis"):
        raise ImproperlyConfigured("Redis needs its client. Install Signbook with its `scale` extra.")
    CACHES["shared"] = {
        "BACKEND": "django.core.cache.backends.redis.RedisCache",
        "LOCATION": REDIS_URL,
        "KEY_PREFIX": "signbook",
        "OPTIONS": {"socket_timeout": 1, "socket_connect_timeout": 1},
    }

# Background work

JOBS_CELERY_APP = "config.celery.app"
# The in-memory broker reaches only a worker in the same process, so `signbook serve` turns this on itself.
JOBS_WAKE_WORKERS = bool(REDIS_URL)
JOBS_LEASE_SECONDS = limit("SIGNBOOK_JOB_LEASE_SECONDS", 30)
JOBS_FIRST_RETRY_SECONDS = limit("SIGNBOOK_JOB_RETRY_SECONDS", 15)

# Repositories

MIRRORS_FOLDER = DATA_FOLDER / "mirrors"
ALLOW_LOCAL_PATHS = is_on("SIGNBOOK_ALLOW_LOCAL_PATHS", env.str("SIGNBOOK_ALLOW_LOCAL_PATHS", "true"))
GIT_TIMEOUT_SECONDS = limit("SIGNBOOK_GIT_TIMEOUT_SECONDS", 120)
GIT_EMAIL = setting(
    "SIGNBOOK_GIT_EMAIL",
    environment.git_email,
    "be an address alone, such as signbook@example.com",
    default="signbook@localhost",
)
WRITE_DELAY_SECONDS = limit("SIGNBOOK_WRITE_DELAY_SECONDS", 60)

# Mail and alerts

mail = setting(
    "SIGNBOOK_EMAIL_URL",
    environment.mail_config,
    "look like smtp://USER:PASSWORD@HOST:25, or smtp+tls:// or smtp+ssl://",
    default="smtp://",
)
EMAIL_HOST = mail["EMAIL_HOST"] or ""
EMAIL_USE_TLS, EMAIL_USE_SSL = mail.get("EMAIL_USE_TLS", False), mail.get("EMAIL_USE_SSL", False)
EMAIL_PORT = mail["EMAIL_PORT"] or (465 if EMAIL_USE_SSL else 587 if EMAIL_USE_TLS else 25)
EMAIL_HOST_USER, EMAIL_HOST_PASSWORD = mail["EMAIL_HOST_USER"] or "", mail["EMAIL_HOST_PASSWORD"] or ""
DEFAULT_FROM_EMAIL = setting(
    "SIGNBOOK_EMAIL_FROM",
    environment.mail_sender,
    "look like Signbook <signbook@example.com>",
    default="Signbook <signbook@localhost>",
)
EMAIL_TIMEOUT = ALERT_TIMEOUT_SECONDS = limit("SIGNBOOK_ALERT_TIMEOUT_SECONDS", 10)
ALERT_SYNC_MINUTES = limit("SIGNBOOK_ALERT_SYNC_MINUTES", 30)
ALERT_SIGN_DAYS = limit("SIGNBOOK_ALERT_SIGN_DAYS", 3)
DIGEST_HOUR = limit("SIGNBOOK_DIGEST_HOUR", 8, least=0)
ALERT_PRIVATE_NETWORKS = networks("SIGNBOOK_ALERT_PRIVATE_NETWORKS")

# Operations

KEEP_JOBS_DAYS = limit("SIGNBOOK_KEEP_JOBS_DAYS", 30)
KEEP_ERRORS_DAYS = limit("SIGNBOOK_KEEP_ERRORS_DAYS", 0, least=0)

LOG_FORMAT = choice("SIGNBOOK_LOG_FORMAT", ["plain", "json"], default="json" if REDIS_URL else "plain")
LOG_LEVEL = choice(
    "SIGNBOOK_LOG_LEVEL", ["debug", "info", "warning", "error"], default="info" if REDIS_URL else "warning"
).upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {"()": "config.logs.PlainFormatter"},
        "json": {"()": "config.logs.JsonFormatter"},
    },
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": LOG_FORMAT}},
    "root": {"handlers": ["stderr"], "level": LOG_LEVEL},
    "loggers": {
        "django": {"handlers": [], "level": "NOTSET"},
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
        "celery": {"level": "WARNING"},
        "psycopg": {"level": "ERROR"},
        # httpx logs each URL, and a webhook's is a secret.
        "httpx": {"level": "WARNING"},
    },
}
