import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

import irkit
from irkit.cli.main import COMMANDS, main
from irkit.experiments import searching
from tests.cli.conftest import invoke, means, write, write_collection

ROOT = Path(__file__).resolve().parents[2]


def modules_after(*arguments):
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules))\n"
    code += "from irkit.cli.main import main; main()"
    result = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, encoding="utf-8")
    return result.returncode, set(result.stdout.split())


def test_help_and_config_errors_import_nothing_heavy(here):
    write("c.yaml", "collection: {dataset: vaswani}\nsystems: {a: {mu: 1}}")
    status, modules = modules_after("--help")
    assert status == 0 and not {"numpy", "msgspec", "yaml", "irkit.cli.run"} & modules
    status, modules = modules_after("run", "c.yaml")
    assert status == 1 and "yaml" in modules and not {"numpy", "pyarrow", "ir_datasets"} & modules


def test_evaluate_does_not_import_numba(demo):
    invoke("search", "demo.yaml")
    status, modules = modules_after("evaluate", "demo.yaml")
    assert status == 0 and "pytrec_eval" in modules and "numba" not in modules


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_an_example_and_a_place_in_the_manual(name):
    command = main.get_command(click.Context(main), name)
    for words in [[name], *([name, sub] for sub in getattr(command, "commands", ()))]:
        assert re.search(r"Examples?\b.*irkit ", invoke(*words, "--help").stdout, re.DOTALL)
    page = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    assert f"`irkit {name}" in page
    assert [
        param.opts
        for param in command.params
        if isinstance(param, click.Option) and not any(f"`{option}" in page for option in param.opts)
    ] == []


def test_the_manuals_examples_run(here):
    page = (ROOT / "docs/commands.md").read_text(encoding="utf-8")
    lines = "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines()
    assert len(lines) > 10
    for line in lines:
        program, *arguments = shlex.split(line)
        assert program == "irkit"
        invoke(*arguments)


def test_version_suggestion_and_completion():
    assert irkit.__version__ in invoke("--version").stdout
    assert "Did you mean 'search'?" in invoke("serch", fails=True).stderr
    assert "_IRKIT_COMPLETE=bash_complete" in invoke("completion", "bash").stdout
    typed = {"_IRKIT_COMPLETE": "bash_complete", "COMP_WORDS": "irkit search --sy", "COMP_CWORD": "2"}
    assert "--system" in CliRunner().invoke(main, env=typed).stdout


def test_a_system_error_is_a_message(demo):
    write("file", "")
    assert "file" in invoke("search", "demo.yaml", "output=file/runs", fails=True).stderr


def test_ctrl_c_leaves_the_old_run(demo, monkeypatch):
    invoke("rm3", "demo.yaml", "--system", "bm25", "--drift", 0)
    before = {path: path.read_bytes() for path in demo.iterdir()}

    def interrupt(tree):
        raise KeyboardInterrupt

    monkeypatch.setattr(searching, "to_text", interrupt)
    assert invoke("rm3", "demo.yaml", "rm3.terms=3", fails=True).exit_code == 130
    assert {path: path.read_bytes() for path in demo.iterdir()} == before


def test_a_closed_pipe_is_quiet():
    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run([sys.executable, "-m", "irkit", "schema"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert result.stderr == b""


def test_a_c_locale(here):
    write_collection({"文1": "太阳能 café", "d2": "wind"}, {"1": "café"}, "systems: {系统: {}}  # é\n")
    invoke("build-index", "c.yaml")
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "irkit", "search", "c.yaml", "--query", "café"]
    result = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
    assert "文1" in result.stdout and "太阳能 café" in result.stdout, result.stderr


def test_init_for_own_files(here):
    write("my data/docs #1.csv", "id,title,text\na,Sun,solar power\nb,Air,wind power\n")
    write("my data/topics.tsv", "1\tsolar\n")
    write("my data/qrels.txt", "1 0 a 1\n")
    files = [
        "--documents",
        "my data/docs #1.csv",
        "--topics",
        "my data/topics.tsv",
        "--qrels",
        "my data/qrels.txt",
    ]
    invoke("init", "mine", *files)
    assert means("run", "mine/experiment.yaml")["bm25"]["map"] == 1


def test_init_for_a_dataset(here):
    invoke("init", "x", "--dataset", "beir/scifact/test")
    assert os.listdir("x") == ["experiment.yaml"]
    assert 'dataset: "beir/scifact/test"' in Path("x/experiment.yaml").read_text()


def test_init_keeps_what_the_user_changed(here):
    invoke("init", ".")
    invoke("init", ".")
    assert "not evidence" in Path("demo.yaml").read_text()
    write("topics.tsv", "mine")
    assert "topics.tsv exists" in invoke("init", ".", fails=True).stderr
    assert Path("topics.tsv").read_text() == "mine"
