"""The pages on reading an index and on DataFrames, whose examples hold their own assertions."""

import pytest

from tests.manual.pages import follow


def test_reading_an_index(here):
    variables, _ = follow("reading-an-index.md")
    assert variables["share"].tolist() == [0.5, 0.5]


def test_dataframes(demo):
    pytest.importorskip("ir_measures")
    variables, _ = follow("dataframes.md")
    assert variables["comparison"].to_frame().name.tolist() == ["bm25", "shorter", "fused"]
    assert variables["best"] == variables["results"].docno[0]
