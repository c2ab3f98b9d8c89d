import numpy as np
import pytest
from msgspec import structs

from irkit.config.system import System
from irkit.errors import ConfigError
from irkit.stages.expansion.settings import Expansion


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"alpha": 1}, "alpha"),
        ({"method": "rm1", "original_weight": 0.5}, "original_weight"),
        ({"method": "rm2", "sharpness": 2}, "sharpness"),
        ({"method": "rm2", "mu": 0}, "mu"),
        ({"method": "anserini-rm3", "mu": 10}, "mu"),
        ({"method": "indri-rm3", "gamma": 0.1}, "gamma"),
        ({"method": "rocchio", "original_weight": 0.5}, "original_weight"),
        ({"judgments": "a", "first_pass": "b"}, "first_pass"),
        ({"judgments": "a", "docs": 5}, "docs"),
        ({"judgments": "a", "sharpness": 2}, "sharpness"),
        ({"docs": 0}, "docs"),
        ({"original_weight": float("nan")}, "original_weight"),
        ({"method": "rm4"}, "method"),
    ],
)
def test_a_useless_or_impossible_setting_is_refused(settings, named):
    with pytest.raises(ConfigError, match=named):
        System(expansion=Expansion(**settings)).resolved()


def test_exploring_needs_learnt_weights():
    with pytest.raises(ConfigError, match="explore"):
        System(explore=True).resolved()


def test_dependence_weights_need_dependence():
    with pytest.raises(ConfigError, match="dependence_weights"):
        System(dependence_weights=(1, 1, 1)).resolved()


@pytest.mark.parametrize("expansion", [Expansion(), Expansion(method="rocchio"), Expansion(judgments="a")])
def test_resolving_twice_changes_nothing(expansion):
    resolved = System(expansion=expansion).resolved()
    assert resolved.expansion.terms == 10
    assert resolved.resolved() == resolved


def test_numpy_numbers_are_numbers():
    given = System(k1=np.float64(1.5), expansion=Expansion(docs=np.int64(3)))
    assert given.resolved() == System(k1=1.5, expansion=Expansion(docs=3)).resolved()


def test_changing_one_value_of_a_preset_keeps_the_rest():
    strong = System(preset="strong").resolved()
    changed = System(preset="strong", b=0.2, expansion=Expansion(terms=10)).resolved()
    assert changed == structs.replace(strong, b=0.2, expansion=structs.replace(strong.expansion, terms=10))
    assert strong.resolved() == strong


def test_a_preset_fills_in_only_what_the_model_and_the_method_take():
    system = System(preset="strong", model="dirichlet", expansion=Expansion(method="rocchio")).resolved()
    assert (system.k1, system.expansion.sharpness, system.expansion.terms) == (None, None, 30)
    assert System(preset="strong", dependence="none").resolved().dependence == "none"
