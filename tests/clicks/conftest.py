import itertools

import pytest

from irkit.clicks.operation import learn
from irkit.clicks.settings import FeedbackSettings
from irkit.formats.qrels import read_qrels
from irkit.formats.topics import read_topics
from tests.clicks.shop import make_shop
from tests.clicks.site import DEMO, demo_documents, make_index, write_log


@pytest.fixture(scope="session")
def index(tmp_path_factory):
    return make_index(tmp_path_factory.mktemp("feedback") / "index", demo_documents())


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    return make_shop(tmp_path_factory.mktemp("shop") / "index")


@pytest.fixture(scope="session")
def topics():
    return read_topics(DEMO / "topics.tsv")


@pytest.fixture(scope="session")
def qrels():
    return read_qrels(DEMO / "qrels.txt")


@pytest.fixture
def store(tmp_path):
    return tmp_path / "weights.db"


@pytest.fixture
def teach(index, store, tmp_path):
    """Learn some pages, by default into `store` over the demo."""
    numbers = itertools.count()

    def teach(pages, into=store, over=index, **settings):
        log = write_log(tmp_path / f"{next(numbers)}.jsonl", pages)
        return learn(over, into, [log], FeedbackSettings(**settings))

    return teach
