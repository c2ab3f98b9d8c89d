"""LaTeX tables, compiled."""

import subprocess

import pytest

from irkit.errors import ConfigError
from irkit.evaluation.comparison import evaluate
from irkit.evaluation.overview import Overview
from tests.programs import program

QRELS = {str(topic): {"a": 1} for topic in range(8)}
GOOD, POOR = ({topic: {"a": score, "b": 1} for topic in QRELS} for score in (2, 0))
AWKWARD = r'[x] <b>|*a* _b_ `c` \d & $e$ 5% #{~^} "é"'
RUNS = {"base": POOR, AWKWARD: GOOD, "same": POOR}


def test_caption_label_names_and_decimals():
    style = {
        "caption": "Top 5%.",
        "label": "tab:main",
        "decimals": 2,
        "names": {"base": "BM25", "map": "MAP"},
    }
    text = evaluate({"base": POOR, "new": GOOD}, QRELS, ["map"]).table("latex", **style)
    assert r"\caption{Top 5\%." in text and r"}\label{tab:main}" in text and "below BM25" in text
    assert r"run & MAP \\" in text and r"BM25 & 0.50 \\" in text and text.count(r"\begin{table}") == 1


@pytest.mark.parametrize("style", [{"label": r"a}\input{x"}, {"decimals": 0}, {"captoin": "x"}])
def test_a_wrong_style_is_refused(style):
    with pytest.raises(ConfigError):
        evaluate(RUNS, QRELS).table("latex", **style)


def test_every_kind_of_table_compiles(tmp_path):
    plain = evaluate(RUNS, QRELS, notes={AWKWARD: AWKWARD})
    pairs = evaluate(RUNS, QRELS, ["map", "nDCG@5"], all_pairs=True).styled(label="t:3")
    tables = [
        plain.table("latex", caption=AWKWARD, label="t:1", differences=True, per_topic=True),
        evaluate(RUNS, QRELS, ["all_trec"], baseline=["base", AWKWARD]).table("latex", label="t:2"),
        Overview({AWKWARD: pairs, "web": pairs}).table("latex"),
        Overview({"web": plain}, {AWKWARD: AWKWARD}).table("latex", per_topic=True),
        evaluate(RUNS, QRELS).table("latex", names={"map": "α-nDCG"}),
    ]
    source = r"\documentclass{article}\usepackage{booktabs,longtable}\begin{document}%s\end{document}"
    (tmp_path / "paper.tex").write_text(source % "\n".join(tables), encoding="utf-8")
    command = [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stdout.decode(errors="replace")[-2000:]
    labels = (tmp_path / "paper.aux").read_text(encoding="utf-8")
    assert [labels.count(rf"\newlabel{{t:{number}}}") for number in (1, 2, 3)] == [1, 1, 1]
