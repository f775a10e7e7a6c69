"""Runs the tests on one large block of Python's stack, which saves about a tenth of their time.

CPython maps its stack in blocks of 16 KB, and unmaps one as soon as it is empty. A loop that calls across
the edge of a block pays for both in each round, and pytest and Django together cross several:
https://github.com/python/cpython/issues/142183
"""

import pytest

# A frame that outgrows a block gets one of the next power of two, here with a megabyte to spare.
FRAME_SLOTS = 2**17


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    return item.config.pluginmanager.get_plugin("runner").pytest_runtest_protocol(item, nextitem)


pytest_runtest_protocol.__code__ = pytest_runtest_protocol.__code__.replace(co_stacksize=FRAME_SLOTS)
