"""The work folder: corpus, queries, indexes, and an environment for each peer."""

import compileall
import fcntl
import json
import os
import platform
import random
import shutil
import sys
import tarfile
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from benchmarks.corpora import CORPORA
from benchmarks.engines import anserini
from benchmarks.measure import Usage, announce, measure
from benchmarks.worker import read_topics, write_topics

REPOSITORY = Path(__file__).parent.parent
IRKIT = Path(sys.executable).with_name("irkit")
SETS = {"short": 2000, "question": 2000, "long": 200}
REQUIREMENTS = {
    "bm25s": ["bm25s==0.3.18", "numba", "PyStemmer"],
    "tantivy": ["tantivy==0.27.0"],
    "pisa": ["pyterrier-pisa==0.4.9"],
    "impact_index": ["impact-index==1.7.1"],
    "anserini": ["pyjnius"],
    "ir_measures": ["ir_measures==0.4.3"],
}
PYSERINI = "2.6.0"  # its source archive holds the jar of Anserini 2.4.0
HOSTS = {"lucene": "anserini"}  # engines that use another's environment and index


def command_line(description: str | None) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    work = os.environ.get("IRKIT_BENCH", REPOSITORY / "build/bench")
    parser.add_argument("--work", type=Path, default=work, help="default: $IRKIT_BENCH, else build/bench")
    parser.add_argument("--seed", type=int, help="of the queries (default: a fresh one)")
    parser.add_argument("--passages", type=int, help="use only this many leading passages (20000 or more)")
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall", help="cpu suits a busy machine")
    parser.add_argument("--reuse", action="store_true", help="keep irkit's indexes though its code changed")
    return parser


def cleared(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    return folder


@contextmanager
def _alone(path: Path) -> Iterator[None]:
    """Holds off any other run that would make the same path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f".{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@dataclass
class Workspace:
    """One corpus, with what is made from it. All the corpora under a root share its peers."""

    root: Path
    folder: Path
    seed: int
    name: str = "passages"  # in CORPORA
    reuse: bool = False  # whether to keep irkit's indexes after its code has changed

    def __post_init__(self) -> None:
        self.corpus = self.folder / "corpus.jsonl"
        (self.folder / "indexes").mkdir(parents=True, exist_ok=True)

    @classmethod
    def open(cls, options: Namespace) -> "Workspace":
        compileall.compile_dir(REPOSITORY / "irkit", quiet=1)  # as pip does for the peers
        root = options.work.resolve()
        seed = random.randrange(2, 10**6) if options.seed is None else options.seed
        whole = cls(root, root, seed, reuse=options.reuse)
        whole.made(whole.corpus, "make_corpus:write")
        return whole.leading(options.passages) if options.passages else whole

    def reshaped(self, name: str) -> "Workspace":
        """The corpus of the grid that is made from these passages."""
        if name == self.name:
            return self
        other = replace(self, folder=self.folder / name, name=name)
        self.made(other.corpus, "corpora:write", passages=self.corpus, name=name)
        return other

    def leading(self, count: int) -> "Workspace":
        part = replace(self, folder=self.folder / f"first-{count}")
        if not part.corpus.exists():
            with self.corpus.open("rb") as lines, part.corpus.with_suffix(".partial").open("wb") as copy:
                copy.writelines(islice(lines, count))
            Path(copy.name).rename(part.corpus)
        return part

    def queries(self, *, warm_up: bool = False) -> Path:
        seed = int(self.seed == 0) if warm_up else self.seed
        passages = self.corpus if self.name == "passages" else self.folder.parent / self.corpus.name
        surveyed = self.made(passages.with_name("survey.json"), "queries:survey", passages=passages)
        arguments = {"passages": passages, "surveyed": surveyed, "name": self.name, "seed": seed}
        return self.made(self.folder / "queries" / str(seed), "queries:write", **arguments)

    def topics(self, kind: str) -> Path:
        """A file of as many queries of this kind as `SETS` says."""
        topics = read_topics(self.queries() / f"{kind}.tsv", SETS[kind])
        return write_topics(self.queries() / f"leading-{kind}.tsv", topics)

    def variant(self, file: str) -> Path:
        """These passages in another shape or format, named as `variants.write` takes it."""
        return self.made(self.folder / "variants" / file, "variants:write", corpus=self.corpus, name=file)

    def index(self, name: str) -> Path:
        """Where an index belongs. Clones that share a work folder each have their own indexes of irkit."""
        name = HOSTS.get(name, name)
        return self.folder / "indexes" / (name if name in REQUIREMENTS else f"{REPOSITORY.name}/{name}")

    def indexed(self, name: str) -> Path:
        """A whole index: the one that is there, unless it is irkit's and older than irkit's code."""
        name = HOSTS.get(name, name)
        stamp = self.index(name).with_suffix(".built")
        sources = [] if name in REQUIREMENTS or self.reuse else (REPOSITORY / "irkit").rglob("*.py")
        changed = max((source.stat().st_mtime for source in sources), default=0)
        with _alone(stamp):
            if not stamp.exists() or stamp.stat().st_mtime < changed:
                self.build(name)
        return self.index(name)

    def home(self, peer: str) -> Path:
        """The peer's folder, installed on first use."""
        home = self.root / "peers" / peer
        if not (home / "installed").exists():
            announce(f"installing {peer}")
            measure([sys.executable, "-m", "venv", home / "env"])
            measure([home / "env/bin/pip", "install", *REQUIREMENTS[peer]])
            if peer == "anserini":
                _install_anserini(home)
            (home / "installed").touch()
        return home

    def call(self, engine: str, function: str, *, pin: bool = True, **arguments: Any) -> tuple[Any, Usage]:
        """Calls `module:function` of this package in a new process of the engine's environment."""
        python = (
            sys.executable if engine == "irkit" else self.home(HOSTS.get(engine, engine)) / "env/bin/python"
        )
        with tempfile.NamedTemporaryFile() as result:
            command = [python, "-m", "benchmarks.worker", function, json.dumps(arguments, default=str)]
            usage = measure(
                [*command, result.name], pin=pin, PYTHONPATH=str(REPOSITORY), RAYON_NUM_THREADS="1"
            )
            return json.load(result), usage

    def made(self, path: Path, function: str, **arguments: Any) -> Path:
        """The file that `module:function` writes to its argument `output`, unless it is already there."""
        with _alone(path):
            if not path.exists():
                announce(f"making {path}")
                self.call("irkit", function, pin=False, output=path.with_suffix(".partial"), **arguments)
                path.with_suffix(".partial").rename(path)
        return path

    def build(self, name: str) -> Usage:
        """Builds an index anew: a peer's, `irkit`, or `fielded`, which is irkit's with titles."""
        announce(f"building {self.index(name)}")
        stamp = self.index(name).with_suffix(".built")
        stamp.unlink(missing_ok=True)
        if name == "irkit":
            usage = self.irkit("build-index")
        elif name == "fielded":
            usage = self.irkit("build-index", name, collection={"documents": self.variant("titled.jsonl")})
        else:
            usage = self._build_peer(name)
        stamp.touch()
        return usage

    def _build_peer(self, peer: str) -> Usage:
        index, corpus = cleared(self.index(peer)), self.corpus
        if peer == "anserini":
            arguments = anserini.index_arguments(self.anserini_documents(), index, forward=True)
            return measure([*anserini.java(self.home(peer)), anserini.INDEXER, *arguments], pin=True)
        if CORPORA[self.name].for_peers:
            rewritten = self.folder / "for-peers.jsonl"
            corpus = self.made(rewritten, "corpora:write_for_peers", corpus=corpus, name=self.name)
        pin = peer != "pisa"  # its indexer hangs on one core
        return self.call(peer, f"engines.{peer}:build", pin=pin, corpus=corpus, index=index)[1]

    def anserini_documents(self) -> Path:
        path = self.folder / "anserini-documents/documents.jsonl"
        return self.made(path, "inputs:anserini_documents", corpus=self.corpus).parent

    def irkit(self, command: str, index: str = "irkit", **sections: Any) -> Usage:
        """Runs a command on a config with these sections; once more if it had to compile."""
        config = {
            "output": self.folder / "runs" / REPOSITORY.name,
            "threads": 1,
            "systems": {"bm25": {"model": "bm25"}},
        } | sections
        config["collection"] = {"documents": self.corpus} | sections.get("collection", {})
        config["index"] = {"path": self.index(index), "store_text": False} | config.pop("index_settings", {})
        path = self.folder / f"{REPOSITORY.name}.yaml"
        path.write_text(json.dumps(config, default=str), encoding="utf-8")
        for _ in range(2):
            cleared(config["output"])
            if command in ("build-index", "run"):
                cleared(self.index(index))
            usage = measure([IRKIT, command, path], pin=config["threads"] == 1 and "cluster" not in config)
            if "Compiling" not in usage.log:
                break
        return usage

    def conditions(self, clock: str) -> str:
        processor = Path("/proc/cpuinfo").read_text(encoding="utf-8").partition("model name\t: ")[2]
        return (
            f"{os.cpu_count()} cores, {processor.partition(os.linesep)[0] or platform.machine()}, "
            f"Python {platform.python_version()}. Query seed {self.seed}, {clock} time, "
            f"five-minute load average {os.getloadavg()[1]:.1f}."
        )

    def results_file(self, name: str, suffix: str) -> Path:
        (self.folder / "results").mkdir(exist_ok=True)
        return self.folder / "results" / time.strftime(f"{name}-%Y%m%d-%H%M%S{suffix}")

    def report(self, name: str, clock: str, tables: list[str], records: Any) -> None:
        """Prints the tables under the conditions of the run, and keeps the raw figures."""
        conditions, raw = self.conditions(clock), self.results_file(name, ".json")
        print(conditions, *tables, sep="\n\n")
        raw.write_text(json.dumps({"conditions": conditions, "records": records}, indent=1), encoding="utf-8")
        announce(f"raw figures: {raw}")


def _install_anserini(home: Path) -> None:
    channel = ["--override-channels", "-c", "conda-forge"]
    measure(["micromamba", "create", "--yes", "--prefix", home / "jdk", *channel, "openjdk=21"])
    download = [home / "env/bin/pip", "download", "--no-deps", "--ignore-requires-python", "--dest", home]
    measure([*download, f"pyserini=={PYSERINI}"])
    with tarfile.open(home / f"pyserini-{PYSERINI}.tar.gz") as archive:
        jar = archive.extractfile(next(member for member in archive if member.name.endswith("fatjar.jar")))
        assert jar
        (home / "anserini.jar").write_bytes(jar.read())
