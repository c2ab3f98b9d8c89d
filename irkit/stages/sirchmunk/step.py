"""Sirchmunk's static model as a step of a chain."""

import numpy as np

from irkit.errors import ConfigError
from irkit.pipeline.query import Batch, Query
from irkit.pipeline.steps import Ranking, Step
from irkit.scoring.explanation import Explanation
from irkit.search.hits import Hits
from irkit.stages.sirchmunk.model import SirchmunkModel
from irkit.storage.arrays import Array, Floats


class SirchmunkRanking(Ranking):
    def __init__(self, source: Step, model: SirchmunkModel) -> None:
        super().__init__(source)
        self.model = model

    def check(self, batch: Batch) -> None:
        if any(query.structured for query in batch.given):
            raise ConfigError("The model sirchmunk takes plain topics, not the query language.")

    def queries(self, batch: Batch) -> list[Query]:
        self.check(batch)
        return self.source.queries(batch)

    def search(self, batch: Batch, depth: int) -> list[Hits]:
        rankings = self.model.rank(self.queries(batch), depth)
        return [Hits(docs.astype(np.uint32), scores) for docs, scores in rankings]

    def score(self, batch: Batch, row: int, docs: Array) -> Floats:
        return self.model.score(self.queries(batch)[row], docs)

    def explain(self, batch: Batch, row: int, doc: int) -> Explanation:
        query = self.queries(batch)[row]
        score = float(self.model.score(query, np.array([doc]))[0])
        notes = (*query.notes, *self.model.explain(query, doc))
        return query.why_left_out(self.engine, doc) or Explanation("sirchmunk", score, notes=notes)
