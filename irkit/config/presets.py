"""The values that a preset fills in."""

from typing import Any

_LEXICAL: dict[str, Any] = {
    "k1": 1.0,
    "b": 0.6,
    "dependence": "pairs",
    "emphasis": {},
    "expansion": {"method": "tfidf-rm3", "docs": 15, "terms": 30, "sharpness": 4.0},
    "neighbours": {},
}
PRESETS: dict[str, dict[str, Any]] = {
    "strong": _LEXICAL | {"anchor": 6.0},
    "hybrid": _LEXICAL | {"dense": {"feedback_docs": 10, "feedback_weight": 2.0}},
}
