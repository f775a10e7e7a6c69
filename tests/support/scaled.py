"""Signbook as separate processes that share PostgreSQL and Redis, and no disk."""

from tests.support.installation import Installation


def machine(folder, database_url, redis_url):
    installation = Installation(folder)
    installation.env |= {
        "SIGNBOOK_DATABASE_URL": database_url,
        "SIGNBOOK_REDIS_URL": redis_url,
        "SIGNBOOK_SECRET_KEY": "a secret key that every process of this test has been given",
        "SIGNBOOK_ENCRYPTION_KEY": "an encryption key that they all have too",
    }
    return installation
