"""Random edits between random commands: no figure is wrong without saying so, and no file is lost."""

import json
import random
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from irkit.cli.main import main
from tests.cli.conftest import invoke, write

WORDS = ["heron", "marsh", "reed", "otter", "river", "pike", "willow", "frog", "bank", "mill"]
PLUG_IN = "import irkit\n@irkit.model\ndef mine(tf, length, term): return tf ** {} / (length + term.df)\n"
SYSTEMS = {"bm25": {"k1": 0.9}, "ql": {"model": "dirichlet", "mu": 5}, "mine": {"model": "mine"}}


class Project:
    """Makes edits on disk, and knows what the collection is after them."""

    def __init__(self, folder, chance):
        self.folder, self.chance = folder, chance
        self.written = {}  # by path, all that this test wrote and that must stay
        self.listed = {f"a/{number}": self.text() for number in range(12)}
        self.appended, self.deleted, self.copies = {}, set(), 0
        self.systems, self.subfolder = dict(SYSTEMS), "a"
        for name, text in self.listed.items():
            self.save(f"docs/{name}.txt", text)
        for change in (
            self.edit_topics,
            self.edit_qrels,
            self.edit_stop_list,
            self.edit_plug_in,
            self.edit_config,
        ):
            change()

    def text(self, words=8):
        return " ".join(self.chance.choices(WORDS, k=words))

    def save(self, name, text):
        write(self.folder / name, text)
        self.written[self.folder / name] = text

    def edit_document(self):
        name = self.chance.choice(sorted(self.listed))
        self.listed[name] = self.text()
        self.save(f"docs/{name}.txt", self.listed[name])

    def rename_documents(self):
        old, self.subfolder = self.subfolder, "ab"[self.subfolder == "a"]
        (self.folder / "docs" / old).rename(self.folder / "docs" / self.subfolder)
        for name in self.listed:
            del self.written[self.folder / f"docs/{name}.txt"]
        self.listed = {self.subfolder + name[1:]: text for name, text in self.listed.items()}
        self.written |= {self.folder / f"docs/{name}.txt": text for name, text in self.listed.items()}

    def edit_topics(self):
        self.save("topics.tsv", "".join(f"{topic}\t{self.text(3)}\n" for topic in range(6)))

    def edit_qrels(self):
        docs = [f"{folder}{number}" for folder in ("a/", "b/", "new") for number in range(12)]
        pairs = [(topic, doc) for topic in range(6) for doc in self.chance.sample(docs, 14)]
        self.save("qrels.txt", "".join(f"{topic} 0 {doc} 1\n" for topic, doc in pairs))

    def edit_stop_list(self):
        self.save("stop.txt", self.chance.choice(WORDS))

    def edit_plug_in(self):
        self.save("ideas.py", PLUG_IN.format(self.chance.choice([-1, 0.3, 1, 3])))

    def edit_config(self):
        self.systems = {
            name: SYSTEMS[name] for name in SYSTEMS if name == "bm25" or self.chance.random() < 0.8
        }
        self.systems["bm25"] = {"b": self.chance.choice([0, 1]), "k1": self.chance.choice([0.1, 9])}
        self.save("c.yaml", json.dumps(self.config("docs")))

    def config(self, documents):
        return {
            "collection": {"documents": documents, "topics": "topics.tsv", "qrels": "qrels.txt"},
            "index": {"analyzer": {"stopwords": "stop.txt"}},
            "plugins": ["ideas.py"],
            "systems": self.systems,
            "threads": 1,
        }

    def append(self):
        name, text = f"new{len(self.appended)}", self.text()
        self.save(f"{name}.tsv", f"{name}\t{text}\n")
        if (
            self.command(
                "build-index", "--append", f"collection.documents={self.folder / name}.tsv"
            ).exit_code
            == 0
        ):
            self.appended[name] = text

    def delete(self):
        self.command("run")
        name = self.chance.choice(sorted((self.listed | self.appended).keys() - self.deleted))
        self.save("gone.txt", name)
        if self.command("build-index", "--delete", self.folder / "gone.txt").exit_code == 0:
            self.deleted.add(name)

    def put_a_file_in_the_way(self):
        self.save("runs/c/ql+rm3.run", "1 Q0 a/1 1 1 theirs\n")

    def copy(self):
        old, self.copies = self.folder, self.copies + 1
        self.folder = Path(shutil.copytree(old, old.with_name(f"copy{self.copies}")))
        own = {path: text for path, text in self.written.items() if path.is_relative_to(old)}
        self.written |= {self.folder / path.relative_to(old): text for path, text in own.items()}
        self.written |= {path: path.read_text() for path in old.glob("runs/c/*.run")}

    def command(self, name, *arguments):
        words = [name, self.folder / "c.yaml", *arguments]
        return CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)

    def truth(self, scratch):
        """The figures of a fresh run, in an empty folder, on one file of the documents as they are now."""
        shutil.rmtree(scratch, ignore_errors=True)
        documents = {
            name: text for name, text in (self.listed | self.appended).items() if name not in self.deleted
        }
        write(scratch / "docs.tsv", "".join(f"{name}\t{text}\n" for name, text in documents.items()))
        for name in ("topics.tsv", "qrels.txt", "stop.txt", "ideas.py"):
            shutil.copy(self.folder / name, scratch)
        write(scratch / "c.yaml", json.dumps(self.config("docs.tsv") | {"rm3": {}}))
        return json.loads(invoke("run", scratch / "c.yaml", "--format", "json").stdout)["means"]


EDITS = [
    *(Project.edit_document, Project.rename_documents, Project.edit_topics, Project.edit_qrels),
    *(Project.edit_stop_list, Project.edit_plug_in, Project.edit_config, Project.append, Project.delete),
    *(Project.copy, Project.put_a_file_in_the_way),
]
COMMANDS = [
    ["run"],
    ["run", "systems.bm25.k1=0"],
    ["search", "--system", "bm25"],
    ["rm3", "--drift", "0"],
    ["build-index"],
    ["evaluate"],
]


@pytest.mark.parametrize("seed", range(6))
def test_every_figure_is_right_or_marked_or_refused(tmp_path, seed):
    chance = random.Random(seed)
    project, checked = Project(tmp_path / "project", chance), 0
    project.command("run")
    for _ in range(12):
        for change in chance.sample(EDITS, chance.randint(0, 2)):
            change(project)
        project.command(*chance.choice(COMMANDS))
        command = chance.choice(["run", "evaluate", "evaluate"])
        result = project.command(command, "--format", "json")
        assert all(path.read_text() == text for path, text in project.written.items())
        if result.exit_code:
            assert command == "evaluate" and "irkit run" in result.stderr, result.stderr
            continue
        shown, truth = json.loads(result.stdout), project.truth(tmp_path / "fresh")
        is_theirs = project.folder / "runs/c/ql+rm3.run" in project.written
        for name in shown["means"].keys() - shown["notes"].keys() - ({"ql+rm3"} if is_theirs else set()):
            assert shown["means"][name] == truth[name]
            checked += 1
        assert command == "evaluate" or not shown["notes"]
    assert checked > 5
