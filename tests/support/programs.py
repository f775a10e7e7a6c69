import os
import shutil
import socket
import time

import pytest


def require_program(*names):
    """The path of the first that exists. Skips the test on a user's machine, and fails it in CI."""
    search_path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    for name in names:
        if found := shutil.which(name, path=search_path):
            return found
    reason = f"{names[0]} is not installed"
    return pytest.fail(reason) if os.environ.get("CI") == "true" else pytest.skip(reason)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    """Returns the condition's first true value. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return value
