"""Programs that some tests drive."""

import os
import shutil

import pytest


def program(name):
    """The path of a program that the test needs."""
    return shutil.which(name) or missing(f"{name} on the PATH")


def missing(what):
    """Skip the test, or fail it if IRKIT_NEED_PROGRAMS is set, as it is by .ci/run."""
    (pytest.fail if os.environ.get("IRKIT_NEED_PROGRAMS") else pytest.skip)(f"needs {what}")
