import numpy as np
import pytest

from irkit import Emphasis, Expansion, Neighbours, System, stage
from irkit.errors import ConfigError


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
        System(expansion=Expansion(**settings)).chain()


def test_exploring_needs_learnt_weights():
    with pytest.raises(ConfigError, match="explore"):
        System(explore=True).chain()


def test_dependence_weights_need_dependence():
    with pytest.raises(ConfigError, match="dependence_weights"):
        System(dependence_weights=(1, 1, 1)).chain()


@pytest.mark.parametrize("expansion", [Expansion(), Expansion(method="rocchio"), Expansion(judgments="a")])
def test_a_chain_reads_back_from_its_own_settings(expansion):
    chain = System(expansion=expansion).chain()
    assert System(pipeline=chain.as_setting()).chain() == chain


def test_numpy_numbers_are_numbers():
    given = System(k1=np.float64(1.5), expansion=Expansion(docs=np.int64(3)))
    assert given.chain() == System(k1=1.5, expansion=Expansion(docs=3)).chain()


def test_changing_one_value_of_a_preset_keeps_the_rest():
    search = stage("retrieve", k1=1, b=0.2)
    feedback = Expansion(method="tfidf-rm3", docs=15, terms=10, sharpness=4)
    spelt_out = (
        Emphasis() >> stage("dependence", method="pairs") >> search >> feedback >> search >> Neighbours()
    )
    assert System(preset="strong", b=0.2, expansion=Expansion(terms=10)).chain() == spelt_out >> stage(
        "anchor"
    )


def test_a_preset_fills_in_only_what_the_model_and_the_method_take():
    system = System(preset="strong", model="dirichlet", dependence="none", expansion={"method": "rocchio"})
    search, feedback = System(model="dirichlet"), Expansion(method="rocchio", docs=15, terms=30)
    assert system.chain() == Emphasis() >> search >> feedback >> search >> Neighbours() >> stage("anchor")
