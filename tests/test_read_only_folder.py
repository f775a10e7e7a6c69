import os
import shutil
import subprocess

import pytest

from tests.support.programs import require_program


@pytest.fixture
def refusal_of(installation):
    """Runs a command that must fail. Root gives up its right to ignore permissions first."""
    as_user = [require_program("setpriv"), "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    installation.env.pop("SIGNBOOK_DATABASE_URL", None)

    def run(*arguments):
        command = [*as_user, installation.command, *arguments]
        done = subprocess.run(command, env=installation.env, capture_output=True, text=True, timeout=180)
        assert done.returncode == 1
        return done.stdout + done.stderr

    return run


def test_a_read_only_data_folder_is_named_with_the_way_out(installation, refusal_of, migrated_sqlite):
    home = installation.home
    message = "{} is read-only for this user, and Signbook keeps its data there. Make it writable, or set"
    home.mkdir(mode=0o500)
    assert refusal_of("serve").startswith(f"Error: {message.format(home)}")

    home.chmod(0o700)
    shutil.copy(migrated_sqlite, home / "signbook.sqlite3")
    installation.run("repo", "list")
    home.chmod(0o500)
    assert refusal_of("sync").startswith(f"Error: {message.format(home)}")
    assert message.format(home) in refusal_of("doctor")

    home.chmod(0o700)
    (home / "signbook.sqlite3").chmod(0o400)
    assert refusal_of("sync").startswith(f"Error: {message.format(home / 'signbook.sqlite3')}")
