"""Programs that some tests drive."""

import os
import shutil

import pytest


def program(name):
    """The path of a program. Without it the test is skipped, or fails if IRKIT_NEED_PROGRAMS is set."""
    if path := shutil.which(name):
        return path
    (pytest.fail if os.environ.get("IRKIT_NEED_PROGRAMS") else pytest.skip)(f"needs {name} on the PATH")
