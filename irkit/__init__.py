"""Information-retrieval experiments: index, search, expand, evaluate, and learn from clicks.

These names are the whole public API. docs/python.md shows each in use.
"""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

# Imported on first use, so that `irkit --help` does not wait for Numba.
_HOMES = {
    "Cluster": "irkit.distributed.cluster",
    "Emphasis": "irkit.stages.expansion.settings",
    "Expansion": "irkit.stages.expansion.settings",
    "Index": "irkit.index.reader",
    "IrkitError": "irkit.errors",
    "Neighbours": "irkit.stages.expansion.settings",
    "Run": "irkit.formats.runs",
    "Searcher": "irkit.experiments.ranking.searcher",
    "System": "irkit.config.system",
    "build_index": "irkit.api",
    "delete": "irkit.api",
    "evaluate": "irkit.api",
    "fuse": "irkit.evaluation.fusion",
    "learn": "irkit.api",
    "load_collection": "irkit.api",
    "roll_back": "irkit.clicks.operation",
}
__all__ = [
    "Cluster",
    "Emphasis",
    "Expansion",
    "Index",
    "IrkitError",
    "Neighbours",
    "Run",
    "Searcher",
    "System",
    "build_index",
    "delete",
    "evaluate",
    "fuse",
    "learn",
    "load_collection",
    "roll_back",
]

if TYPE_CHECKING:
    from irkit.api import build_index, delete, evaluate, learn, load_collection
    from irkit.clicks.operation import roll_back
    from irkit.config.system import System
    from irkit.distributed.cluster import Cluster
    from irkit.errors import IrkitError
    from irkit.evaluation.fusion import fuse
    from irkit.experiments.ranking.searcher import Searcher
    from irkit.formats.runs import Run
    from irkit.index.reader import Index
    from irkit.stages.expansion.settings import Emphasis, Expansion, Neighbours
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'irkit' has no attribute '{name}'")
        return getattr(importlib.import_module(_HOMES[name]), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
