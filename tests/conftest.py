import os
import signal

import pytest
from hypothesis import settings

# Seeded, and without deadlines: a first call may compile.
settings.register_profile("hedgerow", derandomize=True, deadline=None, database=None)
settings.load_profile("hedgerow")

# A run started in the background ignores Ctrl-C, as would its children, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def fail_if_skipped(report):
    if report.skipped and os.environ.get("HEDGEROW_TESTS_REQUIRE_ALL"):
        report.outcome, report.longrepr = "failed", f"skipped, but every test is required: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_if_skipped((yield))
