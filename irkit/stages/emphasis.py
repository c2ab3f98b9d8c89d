"""The stage `emphasis`: weigh the words of a plain topic."""

from typing import TYPE_CHECKING, Annotated

from msgspec import Meta

from irkit.pipeline.stage import Role, Stage, register
from irkit.pipeline.steps import RewritingEach, Step
from irkit.query.tree import Operator
from irkit.settings.ranges import Fraction, NonNegative

if TYPE_CHECKING:
    from irkit.pipeline.query import Query


@register
class Emphasise(Stage, frozen=True):
    name = "emphasis"
    burstiness: Annotated[float, Meta(ge=0, le=4)] = 0.5  # the power of a term's mean count where it occurs
    repeats: Fraction = 0.6  # the power of its count in the topic
    function_words: Annotated[float, Meta(gt=0, le=1)] = 0.25  # the weight of words such as "which"
    title: NonNegative = 0.2  # the further weight of a match in the field `title`, if the index has one

    @property
    def role(self) -> Role:
        return Role.WEIGHS_WORDS

    def bind(self, source: Step) -> Step:
        return RewritingEach(source, self._rewrite)

    def _rewrite(self, query: "Query") -> "Query":
        from irkit.stages.topic_words import TITLE, TopicWords, emphasised, with_titles

        if query.structured or not isinstance(tree := query.tree, Operator):
            return query
        words = TopicWords.read(query)
        tree = emphasised(tree, words, self.burstiness, self.repeats, self.function_words)
        if self.title and TITLE in query.index.fields:
            tree = with_titles(tree, words, self.title)
        return query.replace(built=tree, words=words)
