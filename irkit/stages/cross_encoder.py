"""The stage `cross_encoder`: rerank with a model that reads the query and each document together."""

from typing import Annotated, ClassVar, Self

from msgspec import Meta, structs

from irkit.pipeline.stage import Depth, Reranker, register
from irkit.pipeline.steps import Step
from irkit.stages.neural.names import LIBRARIES, Checkpoint, ModelName


@register
class CrossEncoder(Reranker, frozen=True, kw_only=True):
    name = "cross_encoder"
    libraries: ClassVar[tuple[str, ...]] = LIBRARIES
    model: ModelName
    revision: str | None = None
    depth: Depth = 100
    max_length: Annotated[int, Meta(ge=16)] | None = None  # in tokens, of the query and the document together
    cache: bool = True

    @property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint(self.model, self.revision, "cross-encoder")

    def pinned(self) -> Self:
        return structs.replace(self, revision=self.checkpoint.pinned_revision())

    def bind(self, source: Step) -> Step:
        from irkit.stages.neural.pairs import PairScoring

        return PairScoring(source, self)
