"""What benchmarks.wide times, by group and name."""

from collections.abc import Callable
from typing import Any, NamedTuple

from benchmarks import corpora, variants


class Input(NamedTuple):
    file: str  # as variants.write names it
    settings: dict[str, Any] = {}  # noqa: RUF012 (never changed)
    fields: tuple[str, ...] | None = None


class Queries(NamedTuple):
    system: dict[str, Any]
    template: str | None = None  # of a structured query: {q} is a short query, {a} and {b} its first words
    input: str = "fielded"
    spell: Callable[[str], str] = str


INPUTS = {
    "jsonl": Input("plain.jsonl"),
    "gzip": Input("plain.jsonl.gz"),
    "tsv": Input("plain.tsv"),
    "csv": Input("plain.csv"),
    "parquet": Input("plain.parquet"),
    "trec": Input("plain.trec"),
    "ir_datasets": Input("plain.tsv"),
    "stored-text": Input("plain.jsonl", {"store_text": True}),
    "lucene-analyzer": Input("plain.jsonl", {"analyzer": "lucene"}),
    "indri-analyzer": Input("plain.trec", {"analyzer": "indri"}),
    "accented": Input("accented.jsonl"),
    "chinese-bigrams": Input("chinese.jsonl"),
    "chinese-words": Input("chinese.jsonl", {"analyzer": "chinese"}),
    "long-documents": Input("long.jsonl"),
    "many-fields": Input("many-fields.jsonl"),
    "fielded": Input("fielded.jsonl", {"numeric": ("year",)}, ("title", "body", "year", "date")),
}

BM25, DIRICHLET = {"model": "bm25"}, {"model": "dirichlet"}
FIELD_WEIGHTS = {"field_weights": {"title": 2, "body": 1, "year": 0, "date": 0}}
SDM, RM3 = {"dependence": "sequential"}, {"expansion": {}}

OPERATORS = {
    "combine": "#combine({q})",
    "weight": "#weight(0.7 {a} 0.3 #combine({q}))",
    "wsum": "#wsum(0.7 {a} 0.3 {b})",
    "or": "#or({q})",
    "max": "#max({q})",
    "not": "#combine({a} #not({b}))",
    "ordered": "#combine({q} #1({a} {b}))",
    "unordered": "#combine({q} #uw12({q}))",
    "band": "#combine({q} #band({a} {b}))",
    "nested-windows": "#combine({q} #uw20(#2({a} {b}) #syn({q})))",
    "syn": "#syn({q})",
    "wsyn": "#wsyn(1 {a} 0.5 {b})",
    "wildcard": "#combine({a} {b:.6}*)",
    "field-restriction": "#combine({a}.title {b})",
    "field-context": "#combine({a}.(title) {b}.(body))",
    "any": "#combine({q} #any:title)",
    "extents": "#combine[title]({q})",
    "passages": "#combine[passage20:10]({q})",
    "best-passage": "#max(#combine[passage20:10]({q}))",
    "filreq": "#filreq({a} #combine({q}))",
    "filrej": "#filrej({a} #combine({b}))",
    "numeric": "#filreq(#between(year 1990 2000) #combine({q}))",
    "date": "#filreq(#dateafter(01/01/2000) #combine({q}))",
    "prior": "#combine(#prior(quality) {q})",
}

QUERIES = {
    "models": {
        **{model: Queries({"model": model}) for model in ("bm25", "tfidf", "dirichlet", "jm", "two-stage")},
        **{model: Queries({"model": model}) for model in ("lucene-bm25", "lucene-dirichlet", "indri-okapi")},
        "bm25f": Queries(BM25 | FIELD_WEIGHTS),
        "field-mixture": Queries(DIRICHLET | FIELD_WEIGHTS),
    },
    "pipelines": {
        "sdm": Queries(DIRICHLET | SDM),
        "full-dependence": Queries(DIRICHLET | {"dependence": "full"}),
        **{
            method: Queries(BM25 | {"expansion": {"method": method}})
            for method in ("rm3", "rm2", "anserini-rm3", "rocchio")
        },
        "indri-rm3": Queries(DIRICHLET | {"expansion": {"method": "indri-rm3"}}),
        "strong": Queries({"preset": "strong"}),
    },
    "operators": {name: Queries(DIRICHLET, template) for name, template in OPERATORS.items()},
    "texts": {
        "plain-bm25": Queries(BM25, input="jsonl"),
        "accented-bm25": Queries(BM25, input="accented", spell=variants.accented),
        "chinese-bm25": Queries(BM25, input="chinese-bigrams", spell=corpora.chinese),
        "long-bm25": Queries(BM25, input="long-documents"),
        "long-sdm": Queries(BM25 | SDM, input="long-documents"),
        "long-rm3": Queries(BM25 | RM3, input="long-documents"),
        "long-passages": Queries(DIRICHLET, "#combine[passage100:50]({q})", "long-documents"),
        "many-fields-context": Queries(DIRICHLET, "#combine({a}.(f7) {b}.(f8))", "many-fields"),
    },
}

# Twenty-five settings each.
GRIDS = {
    "tune-bm25": {"bm25": {"k1": [0.6, 0.9, 1.2, 1.5, 2], "b": [0.2, 0.4, 0.6, 0.75, 0.9]}},
    "tune-rm3": {"bm25+rm3": {"terms": [5, 10, 15, 20, 30], "original_weight": [0.3, 0.4, 0.5, 0.6, 0.7]}},
}
