"""The stage `anchor`: after feedback, lift the results that led the first pass."""

from irkit.pipeline.stage import Role, Stage, register
from irkit.pipeline.steps import Step
from irkit.settings.ranges import NonNegative


@register
class Anchor(Stage, frozen=True):
    name = "anchor"
    weight: NonNegative = 6.0

    @property
    def role(self) -> Role:
        return Role.NEEDS_RESULTS | Role.GIVES_RESULTS

    def bind(self, source: Step) -> Step:
        from irkit.stages.anchor.step import Anchoring

        return Anchoring(source, self.weight) if self.weight else source
