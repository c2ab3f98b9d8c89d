"""What a query asks for: its terms in order, with marks where it says "to" or "from"."""

from collections.abc import Sequence

from irkit.analysis.analyzer import Analyzer

TOWARDS, AWAY = "→", "←"
_MARKS = dict.fromkeys(["to", "into", "vers", "nach", "para", "转", "轉", "到", "至"], TOWARDS)
_MARKS |= dict.fromkeys(["from", "depuis", "desde", "从", "從"], AWAY)


def directed_terms(text: str, analyzer: Analyzer) -> list[str]:
    """The analysed words. Those that give a direction, which are often stop words, leave a mark."""
    words = analyzer.words(text)
    if _MARKS.keys().isdisjoint(words):
        return analyzer.terms(text)
    parts = (part for word in words for part in (_MARKS.get(word), analyzer.term(word)))
    return list(filter(None, parts))


def unmarked(directed: Sequence[str]) -> list[str]:
    return [term for term in directed if term not in (TOWARDS, AWAY)]


def are_opposed(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether some term is a destination in one query and a source in the other."""
    roles, others = _roles(first), _roles(second)
    return any(others.get(term, role) != role for term, role in roles.items())


def _roles(directed: Sequence[str]) -> dict[str, str]:
    """The mark that governs each term. Those before the first mark have the other one."""
    marks = [term for term in directed if term in (TOWARDS, AWAY)]
    if not marks:
        return {}
    roles: dict[str, str] = {}
    role = AWAY if marks[0] == TOWARDS else TOWARDS
    for term in directed:
        if term in (TOWARDS, AWAY):
            role = term
        else:
            roles.setdefault(term, role)
    return roles
