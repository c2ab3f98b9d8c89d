"""One retrieval system: an entry of a config's `systems`."""

from pathlib import Path
from typing import Literal, Self

import msgspec
from msgspec import structs

from irkit.config.scoring import Scoring, defaults_of
from irkit.errors import ConfigError
from irkit.settings.ranges import NonNegative
from irkit.stages.expansion.settings import Emphasis, Expansion, Neighbours


class System(Scoring, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    preset: Literal["strong"] | None = None  # fills in whatever else is not given
    dependence: Literal["none", "pairs", "sequential", "full"] | None = None
    dependence_weights: tuple[NonNegative, NonNegative, NonNegative] | None = None  # terms, #1, #uw
    emphasis: Emphasis | None = None
    expansion: Expansion | None = None
    neighbours: Neighbours | None = None
    rescore: str | None = None  # a run file: rank only its documents
    remove_self: bool = False  # drop the document whose id is the topic's
    weights: str | None = None  # a store of weights learnt from clicks
    explore: bool = False

    def resolved(self) -> Self:
        """With the preset spelt out and every default filled in. Refuses a setting that would be ignored."""
        try:  # a constructor checks no ranges, and may have been given NumPy's numbers
            plain = msgspec.to_builtins(self, enc_hook=lambda number: number.item())
            system = msgspec.convert(plain, type(self))
        except msgspec.ValidationError as error:
            raise ConfigError(f"A setting of the system is not allowed: {error}.") from None
        preset = PRESETS[system.preset] if system.preset else System()
        takes = (*defaults_of(system.model or "bm25"), "dependence", "emphasis", "neighbours")
        filled = {name: getattr(preset, name) for name in takes if getattr(system, name) is None}
        expansion = system.expansion or preset.expansion
        system = structs.replace(
            system, preset=None, expansion=expansion and expansion.resolved(preset.expansion), **filled
        )
        system._check_parts()
        return Scoring.resolved(system)

    def files_read(self) -> list[Path]:
        """The runs and judgments that it ranks with."""
        feedback = (self.expansion.judgments, self.expansion.first_pass) if self.expansion else ()
        return [Path(name) for name in (self.rescore, *feedback) if name]

    def _check_parts(self) -> None:
        if self.dependence_weights and self.dependence in (None, "none"):
            raise ConfigError("dependence_weights has no effect without dependence. Set it, or remove them.")
        if self.dependence_weights and not any(self.dependence_weights):
            raise ConfigError("dependence_weights cannot all be zero.")
        if self.explore and not self.weights:
            raise ConfigError("explore has no effect without weights. Name a store, or remove it.")
        if self.model == "sirchmunk" and (self.emphasis or self.neighbours):
            raise ConfigError("The model sirchmunk takes no preset, emphasis or neighbours. Remove them.")


PRESETS = {
    "strong": System(
        k1=1.0,
        b=0.6,
        dependence="pairs",
        emphasis=Emphasis(),
        expansion=Expansion(method="tfidf-rm3", docs=15, terms=30, sharpness=4.0),
        neighbours=Neighbours(),
    ),
}
