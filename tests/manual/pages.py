"""Follows a page of the manual as its reader would."""

import glob
import re
import shlex
from pathlib import Path

from tests.cli.conftest import invoke, write

DOCS = Path(__file__).parents[2] / "docs"


def follow(page):
    """Save each file that the page shows and run its examples. Returns their variables and output."""
    variables, output = {}, []
    text = (DOCS / page).read_text(encoding="utf-8")
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language in ("yaml", "xml"):
            write(code.split()[1], code)  # named by its opening comment
        elif language == "python":
            if named := re.match(r"# (\w+\.py)\n", code):
                write(named[1], code)
                exec(re.sub(r"(?s)\n\n\n.*", "", code), variables)  # its imports
                continue
            exec(code, variables)
        elif language == "sh":
            output += map(_run, code.splitlines())
    return variables, output


def _run(line):
    command, _, target = line.partition(" > ")
    program, *words = shlex.split(command)
    assert program == "irkit"
    printed = invoke(*(path for word in words for path in sorted(glob.glob(word)) or [word])).stdout
    if target:
        write(target, printed)
    return printed
