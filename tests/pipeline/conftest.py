import pytest

import irkit
from irkit.pipeline.stage import STAGES
from irkit.plugins.files import load_plugins
from irkit.plugins.functions import FromUser
from irkit.scoring.models import MODELS
from irkit.stages.expand import METHODS
from tests.cli.conftest import demo, here, indexed_demo  # noqa: F401


@pytest.fixture(autouse=True)
def _forget_the_tests_functions():
    yield
    load_plugins(())
    for registry in (STAGES, MODELS, METHODS):
        for name in [name for name, kind in registry.items() if issubclass(kind, FromUser)]:
            del registry[name]


@pytest.fixture(scope="module")
def index(indexed_demo):  # noqa: F811
    return irkit.Index(indexed_demo / "indexes/demo")


@pytest.fixture(scope="module")
def collection(indexed_demo):  # noqa: F811
    return irkit.load_collection(topics=indexed_demo / "topics.tsv", qrels=indexed_demo / "qrels.txt")


@pytest.fixture(scope="module")
def topics(collection):
    return collection.topics()
