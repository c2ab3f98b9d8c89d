"""A table for the terminal, Markdown, HTML or LaTeX. Whatever a name holds, it comes out as text."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from html import escape
from operator import add

from irkit.evaluation.table_contents import Cell, Table

_LINE_WIDTH = 64  # about the characters that fit across LaTeX's article class
_ROWS_ON_A_PAGE = 40
_PLAIN_SIGNS = str.maketrans("↑↓", "+-")
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}  # after a line break these would be its argument
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "α": r"$\alpha$",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
)


def terminal(table: Table) -> str:
    def shown(cell: Cell) -> str:
        return visible(cell.text) + (f" [{cell.mark}]" if cell.mark else "")

    def signs(cell: Cell, widest: str) -> str:
        return f" {cell.signs.translate(_PLAIN_SIGNS):{len(widest)}}" if widest else ""

    widest = _widest_signs(table)
    rows = [
        [shown(cell) + signs(cell, most) for cell, most in zip(row, widest, strict=True)]
        for row in [table.header, *table.rows]
    ]
    header, *body = padded(rows, table.labels)
    rule = ["-" * _width(text) for text in header]
    notes = [
        ("+/- " if note.signs else f"[{note.mark}] " if note.mark else "") + visible(note.text)
        for note in table.notes
    ]
    caption = [visible(table.caption)] if table.caption else []
    lines = [*caption, *map("  ".join, [header, rule, *body]), *notes]
    return "".join(f"{line.rstrip()}\n" for line in lines)


def _widest_signs(table: Table) -> list[str]:
    """The longest signs of each column. Where there are any, every column of figures has room for one."""
    least = "↑" if any(cell.signs for row in table.rows for cell in row) else ""
    return [
        max(least, *(cell.signs for cell in column), key=len) if number >= table.labels else ""
        for number, column in enumerate(zip(table.header, *table.rows, strict=True))
    ]


def markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        # An underscore between letters or digits is not emphasis, and is in most measures' names.
        return re.sub(
            r"[\\`*\[\]>|&~$]|<(?! )|^[#+-]|(?<![^\W_])_|_(?![^\W_])|:(?=//)", r"\\\g<0>", visible(text)
        )

    def shown(cell: Cell, is_figure: bool) -> str:
        text = f"**{cell.text}**" if cell.best else cell.text if is_figure else escaped(cell.text)
        return text + _raised(cell)

    header, *body = padded(_rows(table, shown), table.labels)
    rule = ["-" * (_width(text) - 1) + "-:"[column >= table.labels] for column, text in enumerate(header)]
    lines = [f"{escaped(table.caption)}\n\n"] if table.caption else []
    lines += [f"| {' | '.join(row)} |\n" for row in [header, rule, *body]]
    lines += [f"\n{_note_sign(note)}{escaped(note.text)}\n" for note in table.notes]
    return "".join(lines)


def html(table: Table) -> str:
    def shown(cell: Cell, is_figure: bool = False) -> str:
        text = f"<b>{escape(cell.text)}</b>" if cell.best else escape(visible(cell.text))
        return text + _raised(cell)

    def row(cells: list[str], tag: str) -> str:
        sides = ["left" if column < table.labels else "right" for column in range(len(cells))]
        parts = [
            f'<{tag} style="text-align: {side}">{text}</{tag}>'
            for side, text in zip(sides, cells, strict=True)
        ]
        return f"<tr>{''.join(parts)}</tr>"

    header, *body = _rows(table, shown)
    caption = f"<caption>{shown(Cell(table.caption))}</caption>" if table.caption else ""
    lines = [f"<table>{caption}", f"<thead>{row(header, 'th')}</thead>", "<tbody>"]
    lines += [*(row(cells, "td") for cells in body), "</tbody>", "</table>"]
    lines += [f"<p>{_note_sign(note)}{shown(Cell(note.text))}</p>" for note in table.notes]
    # These classes keep a notebook from reading a name between dollar signs as mathematics.
    return "\n".join(['<div class="tex2jax_ignore mathjax_ignore">', *lines, "</div>\n"])


def _raised(cell: Cell) -> str:
    """What follows a cell's text in Markdown and HTML."""
    if cell.signs in ("↑", "↓"):
        return f" {cell.signs}"
    return f" <sup>{raised}</sup>" if (raised := cell.signs or cell.mark) else ""


def _note_sign(note: Cell) -> str:
    return "↑↓ " if note.signs else f"<sup>{note.mark}</sup> " if note.mark else ""


def latex(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub("-(?=-)", "-{}", visible(text).translate(_LATEX))

    def shown(cell: Cell, is_figure: bool) -> str:
        text = escaped(cell.text).replace("-", "$-$") if is_figure else escaped(cell.text)
        text = rf"\textbf{{{text}}}" if cell.best else text
        # The signs take no room, so that digits stay aligned.
        signs = rf"\rlap{{{_latex_signs(cell.signs)}}}" if cell.signs else ""
        return text + signs + (rf"\textsuperscript{{{cell.mark}}}" if cell.mark else "")

    def sign(note: Cell) -> str:
        return _latex_signs(note.signs) if note.signs else shown(Cell("", note.mark), False)

    # One arrow fits between two columns; letters need room of their own.
    room = [rf"\phantom{{{_latex_signs(most)}}}" if len(most) > 1 else "" for most in _widest_signs(table)]
    header, *body = [" & ".join(map(add, row, room)) + r" \\" for row in _rows(table, shown)]
    for first in table.sections:
        body[first] = "\\midrule\n" + body[first]
    notes = [escaped(table.caption)] if table.caption else []
    notes += [sign(note) + escaped(note.text) for note in table.notes]
    label = rf"\label{{{table.label}}}" if table.label else ""
    caption = [r"\caption{" + "\n".join(notes) + "}" + label] if notes else []
    columns = "{" + "l" * table.labels + "r" * (len(table.header) - table.labels) + "}"
    top = [r"\toprule", header, r"\midrule"]
    plain = padded(_rows(table, lambda cell, _: cell.text + cell.signs[1:]), table.labels)
    size = [r"\footnotesize\setlength{\tabcolsep}{3pt}"] if len("  ".join(plain[0])) > _LINE_WIDTH else []
    if len(body) > _ROWS_ON_A_PAGE:
        lines = [rf"\begin{{longtable}}{columns}% needs \usepackage{{booktabs,longtable}}"]
        lines += [
            *(text + r" \\" for text in caption),
            *top,
            r"\endfirsthead",  # or every page would define the label again
            *top,
            r"\endhead",
            *body,
            r"\bottomrule",
            r"\end{longtable}",
        ]
        lines = [r"\begingroup", *size, *lines, r"\endgroup"] if size else lines
    else:
        lines = [r"\begin{table}% needs \usepackage{booktabs}", r"\centering", *caption]
        lines += [r"\smallskip", *size]
        lines += [
            rf"\begin{{tabular}}{columns}",
            *top,
            *body,
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"


def _latex_signs(signs: str) -> str:
    raised = (
        re.sub("[a-z,]+", r"\\mathrm{\g<0>}", signs).replace("↑", r"\uparrow").replace("↓", r"\downarrow")
    )
    return f"$^{raised}$" if signs in ("↑", "↓") else f"$^{{{raised}}}$"


def _rows(table: Table, shown: Callable[[Cell, bool], str]) -> list[list[str]]:
    """The header and the rows. `shown` is told whether a cell is a figure of ours, or a name."""
    body = [[shown(cell, column >= table.labels) for column, cell in enumerate(row)] for row in table.rows]
    return [[shown(cell, False) for cell in table.header], *body]


def visible(text: str) -> str:
    """Line breaks and terminal escapes, spelt out."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))


def padded(rows: Sequence[Sequence[str]], labels: int, narrowest: int = 3) -> list[list[str]]:
    """Cells as wide as their columns on a terminal: the first `labels` to the left, the rest to the right."""
    widths = [max(narrowest, *map(_width, column)) for column in zip(*rows, strict=True)]

    def filled(text: str, column: int) -> str:
        gap = " " * (widths[column] - _width(text))
        return text + gap if column < labels else gap + text

    return [[filled(text, column) for column, text in enumerate(row)] for row in rows]
