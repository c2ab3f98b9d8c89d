"""Rewriting a query so that a one-character word finds the bigrams that hold it.

The index has only bigrams of unspaced text. Indexing single characters too would nearly double its size, so
the few queries that have such a word pay for it instead.
"""

from typing import Any, TypeVar

from msgspec.structs import replace

from irkit.analysis.words import is_lone_character
from irkit.query.tree import Character, Expand, Filter, InField, Leaf, Operator, Synonym, Term, Window

_Node = TypeVar("_Node")


def with_characters(tree: _Node) -> _Node:
    """Return the tree with a `Character` for each term that is one character of an unspaced script."""
    return _rewritten(tree, True, True)


def _rewritten(node: Any, may_begin: bool, may_end: bool) -> Any:
    """The flags say whether a character in this place may begin a bigram, and whether it may end one."""
    match node:
        case Leaf(Term(text)) if text.isascii():
            return node
        case Leaf(Window(operands=(Term(first), Term(second)))) if first.isascii() and second.isascii():
            return node  # most of an SDM query
        case Term(text) if is_lone_character(text):
            return Character(text, may_begin, may_end)
        case Leaf(inner):
            return replace(node, match=_rewritten(inner, True, True))
        case Operator(children=children):
            return replace(node, children=tuple(map(with_characters, children)))
        case Window("od", 1, operands):
            # In a phrase, the rest of a bigram can only lie outside: before the first word or after the last.
            last = len(operands) - 1
            inside = (
                _rewritten(operand, may_begin and at == last, may_end and at == 0)
                for at, operand in enumerate(operands)
            )
            return replace(node, operands=tuple(inside))
        case Window(operands=operands) | Synonym(operands=operands):
            return replace(node, operands=tuple(_rewritten(each, may_begin, may_end) for each in operands))
        case InField(operand):
            return replace(node, operand=_rewritten(operand, may_begin, may_end))
        case Filter(condition, belief):
            return replace(node, condition=with_characters(condition), belief=with_characters(belief))
        case Expand(belief):
            return replace(node, belief=with_characters(belief))
    return node
