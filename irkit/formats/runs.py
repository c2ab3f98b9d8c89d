"""Runs: the ranked results of many topics, in memory and as TREC run files."""

import functools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from irkit.errors import InputError
from irkit.formats.frames import Naming, column_names, import_pandas, make_frame
from irkit.formats.text import is_compressed, open_binary
from irkit.storage.arrays import Flags, Floats, Ints, offsets_of
from irkit.storage.atomic import atomic_write
from irkit.storage.strings import Strings

if TYPE_CHECKING:
    from pandas import DataFrame

_ONE_COLUMN = re.compile(r"[^\x00- \ud800-\udfff]+")


@dataclass(frozen=True, eq=False)
class Run:
    """Topic `i` owns rows `offsets[i]:offsets[i + 1]`, which may be none.

    Rows are in trec_eval's order: by falling score, and equal scores by falling id, compared as bytes.
    `tag` is the last column of a run file, and follows the run into what is made from it.
    """

    topics: list[str]
    offsets: Ints
    docs: Strings
    scores: Floats
    tag: str = ""

    @property
    def owners(self) -> Ints:
        """The topic number of each row."""
        return np.repeat(np.arange(len(self.topics)), np.diff(self.offsets))

    @property
    def ranks(self) -> Ints:
        """The place of each row in its topic, from 0."""
        return np.arange(len(self.scores)) - np.repeat(self.offsets[:-1], np.diff(self.offsets))

    def ranking(self, number: int) -> list[tuple[str, float]]:
        rows = range(self.offsets[number], self.offsets[number + 1])
        return [(self.docs.get(row), float(self.scores[row])) for row in rows]

    def select(self, keep: Flags) -> "Run":
        """The run with only the flagged rows."""
        docs = Strings.from_arrow(self.docs.to_arrow().filter(keep))
        return Run(self.topics, offsets_of(keep)[self.offsets], docs, self.scores[keep], self.tag)

    def head(self, depth: int) -> "Run":
        return self if np.diff(self.offsets).max(initial=0) <= depth else self.select(self.ranks < depth)

    def to_dict(self) -> dict[str, dict[str, float]]:
        """The form that pytrec_eval and ir_measures take."""
        docs, scores = self.docs.to_list(), self.scores.tolist()
        return {
            topic: dict(zip(docs[begin:end], scores[begin:end], strict=True))
            for topic, (begin, end) in zip(self.topics, pairwise(self.offsets.tolist()), strict=True)
        }

    def to_frame(self, names: Naming = "pyterrier") -> "DataFrame":
        """A row for each result: `qid`, `docno`, `score` and `rank` from 0, or with ir_measures' names."""
        columns, _ = column_names(names), import_pandas()
        frame = make_frame(
            {
                columns.topic: Strings.of(self.topics).to_arrow().take(self.owners).to_pandas(),
                columns.document: self.docs.to_arrow().to_pandas(),
                columns.score: self.scores,
                "rank": self.ranks,
            }
        )
        if self.tag:
            frame.attrs["tag"] = self.tag
        return frame

    def write(self, path: Path | str, tag: str | None = None) -> None:
        """Save as a TREC run. The tag is by default the file's name."""
        write_run(path, [self], run_name(path) if tag is None else tag)

    @staticmethod
    def from_dict(rankings: Mapping[str, Mapping[str, float]]) -> "Run":
        topics = [str(topic) for topic in rankings]
        owners = np.repeat(np.arange(len(topics)), [len(ranking) for ranking in rankings.values()])
        try:
            docs = Strings.of([str(doc) for ranking in rankings.values() for doc in ranking])
            scores = np.array([float(score) for ranking in rankings.values() for score in ranking.values()])
        except UnicodeEncodeError:
            raise InputError("A document id holds a lone surrogate, which is not text.") from None
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"A run's scores must be numbers: {error}.") from None
        for row in np.flatnonzero(np.isnan(scores))[:1]:
            raise InputError(
                f"Document {docs.get(row)!r} of topic {topics[owners[row]]!r} has the score NaN."
            )
        return Run.from_rows(topics, owners, docs, scores)

    @staticmethod
    def from_frame(frame: "DataFrame") -> "Run":
        """From the columns `qid`, `docno` and `score`, or `query_id`, `doc_id` and `score`, in any order."""
        from irkit.formats.run_rows import check_rows, table_rows

        return Run.from_rows(*check_rows(table_rows(frame)))

    @staticmethod
    def from_rows(topics: list[str], owners: Ints, docs: Strings, scores: Floats, tag: str = "") -> "Run":
        """Sort rows given in any order. `owners` holds the topic number of each."""
        offsets = offsets_of(np.bincount(owners, minlength=len(topics)))
        order = _evaluation_order(owners, offsets, docs, scores)
        if (np.diff(order) != 1).any():
            docs, scores = Strings.from_arrow(docs.to_arrow().take(order)), scores[order]
        return Run(topics, offsets, docs, scores, tag)

    @staticmethod
    def concatenate(runs: Sequence["Run"]) -> "Run":
        return Run(
            [topic for run in runs for topic in run.topics],
            offsets_of(np.concatenate([np.empty(0, np.int64), *(np.diff(run.offsets) for run in runs)])),
            Strings.concatenate([run.docs for run in runs]),
            np.concatenate([np.empty(0), *(run.scores for run in runs)]),
            "+".join(dict.fromkeys(run.tag for run in runs if run.tag)),
        )


def _evaluation_order(owners: Ints, offsets: Ints, docs: Strings, scores: Floats) -> Ints:
    """Sort in three steps, each only where it is needed, since most runs are in order or nearly so."""
    import pyarrow as pa
    import pyarrow.compute as pc

    order = np.argsort(owners, kind="stable")
    owners, ranked = owners[order], scores[order]
    same_topic = owners[1:] == owners[:-1]
    for topic in np.unique(owners[1:][same_topic & (ranked[1:] > ranked[:-1])]).tolist():
        rows = slice(offsets[topic], offsets[topic + 1])
        by_score = np.argsort(-ranked[rows])
        order[rows], ranked[rows] = order[rows][by_score], ranked[rows][by_score]
    ties_previous = np.zeros(len(order) + 1, np.bool_)
    ties_previous[1:-1] = same_topic & (ranked[1:] == ranked[:-1])
    tied = np.flatnonzero(ties_previous[:-1] | ties_previous[1:])
    ties = pa.table({"group": np.cumsum(~ties_previous[tied]), "doc": docs.to_arrow().take(order[tied])})
    by_id = pc.sort_indices(ties, [("group", "ascending"), ("doc", "descending")]).to_numpy()
    order[tied] = order[tied][by_id]
    return order


def read_run(path: Path | str, *, encoding: str = "utf-8") -> Run:
    """Any tool's run, in any order. As in trec_eval, scores decide the ranking and ranks are ignored."""
    from irkit.formats.run_rows import read_rows

    return Run.from_rows(*read_rows(Path(path), encoding))


def run_name(path: Path | str) -> str:
    """`bm25+rm3` for `runs/bm25+rm3.run.gz`. Other dots stay, as in `run.bm25.k0.9`."""
    path = Path(path)
    name = path.stem if is_compressed(path) else path.name
    return re.sub(r"(?i)(?<=.)\.(run|res|trec|txt|tsv|csv|json)$", "", name)


def run_tag(path: Path) -> str:
    """The last column of a TREC run's first line. Empty for other files, and for a pipe, which reads once."""
    if not path.is_file():
        return ""
    with open_binary(path) as file:
        columns = file.readline(1 << 16).split()
    return columns[5].decode(errors="replace") if len(columns) > 5 else ""


def name_runs(paths: Iterable[Path | str]) -> dict[str, Path]:
    """A name for each file: the short one, or the path as given where short ones clash."""
    names = {path: run_name(path) for path in map(Path, paths)}
    uses = Counter(names.values())
    return {name if uses[name] == 1 else str(path): path for path, name in names.items()}


def format_run(run: Run, tag: str) -> memoryview:
    """The lines of a TREC run. A score has the fewest digits that read back as the same float64."""
    import pyarrow as pa

    if len(run.scores) == 0:
        return memoryview(b"")
    _check_columns(run, tag)
    text = pa.large_string()
    ranks, rows = run.ranks, np.arange(len(run.scores))
    # Printing a float is most of the work, and neighbours often tie.
    differs = np.append(True, run.scores[1:] != run.scores[:-1])
    # A line is five pieces from five tables. Gathering them in order leaves the file in Arrow's buffer.
    columns = [
        (pa.array([f"{topic} Q0 " for topic in run.topics], text), run.owners),
        (run.docs.to_arrow(), rows),
        (_rank_pieces(int(ranks.max()).bit_length()), ranks),
        (pa.array(run.scores[differs]).cast(text), differs.cumsum() - 1),
        (pa.array([f" {tag}\n"], text), 0),
    ]
    pieces = np.empty((len(rows), len(columns)), np.int64)
    first = 0
    for column, (table, chosen) in enumerate(columns):
        np.add(chosen, first, out=pieces[:, column])
        first += len(table)
    _, offsets, data = pa.concat_arrays([table for table, _ in columns]).take(pieces.ravel()).buffers()
    return memoryview(data).cast("B")[: np.frombuffer(offsets, np.int64)[pieces.size]]


@functools.cache
def _rank_pieces(bits: int) -> Any:
    return Strings.of([f" {rank + 1} " for rank in range(1 << bits)]).to_arrow()


def _check_columns(run: Run, tag: str) -> None:
    """White space inside a name would shift the columns of its lines."""
    names = [("run name", tag), *(("topic id", topic) for topic in run.topics)]
    if np.diff(run.docs.offsets).min() == 0 or run.docs.data[: run.docs.offsets[-1]].min() <= ord(" "):
        names += [("document id", doc) for doc in run.docs.to_list()]
    for kind, name in names:
        if not _ONE_COLUMN.fullmatch(name):
            raise InputError(
                f"The {kind} {name!r} cannot go into a run file, whose columns are separated by white space. "
                "Use one that is not empty and has no spaces or control characters."
            )


def write_run(path: Path | str, chunks: Iterable[Run], tag: str) -> None:
    """Write the chunks as they come. The file appears when the last is written."""
    with atomic_write(Path(path)) as file:
        for chunk in chunks:
            file.write(format_run(chunk, tag))
