"""Self-contained HTML pages: templates that escape what they are given, one style, and inlined figures.

Users' names as tick labels: never read as mathematics, never too long, and in a font that has them.
"""

import base64
import io
from collections.abc import Sequence
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib import font_manager, rcParams
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from rich.cells import cell_len, set_cell_size

#: Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")


def new_figure(width: float, height: float) -> Figure:
    """A figure of this many inches that needs no display and leaves pyplot's state alone."""
    return Figure(figsize=(width, height), layout="constrained")


def as_png(figure: Figure) -> bytes:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=130, metadata={"Software": None})
    return content.getvalue()


def embedded(image: Figure | bytes) -> str:
    """A figure, or its PNG, as the ``src`` of an image. Templates have it as a filter."""
    content = image if isinstance(image, bytes) else as_png(image)
    return "data:image/png;base64," + base64.b64encode(content).decode()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fewer.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["embedded"] = embedded
    return environment


def render_page(template: str, *, title: str, **values: Any) -> str:
    """Fill a file of ``report/templates``. It extends ``base.html``, and defines the block ``body``."""
    return _environment().get_template(template).render(title=title, **values)


def shortened(text: str, width: int) -> str:
    """Cut in the middle, since related columns often differ only at the end."""
    if cell_len(text) <= width:
        return text
    start, end = set_cell_size(text, width // 2), set_cell_size(text[::-1], width // 2 - 1)[::-1]
    return f"{start.rstrip()}…{end.lstrip()}"


def name_ticks(axis: Axis, names: Sequence[str], **style: Any) -> None:
    """Put ``names`` at 0, 1, 2 and so on."""
    family = [*rcParams["font.family"], *_fonts_for("".join(names))]
    axis.set_ticks(range(len(names)), names, parse_math=False, usetex=False, family=family, **style)


def _fonts_for(text: str) -> list[str]:
    """Installed fonts for the letters that the usual one lacks. Matplotlib tries only those it is given."""
    lacking = set(map(ord, text)) - _letters_of(font_manager.findfont(font_manager.FontProperties()))
    families = []
    for font in sorted(
        font_manager.fontManager.ttflist, key=lambda font: ("Sans" not in font.name, font.name)
    ):
        if not lacking:
            break
        upright = font.style == "normal" and font.weight in (400, "normal")
        if upright and "Last Resort" not in font.name and (supplied := lacking & _letters_of(font.fname)):
            families.append(font.name)
            lacking -= supplied
    return families


@cache
def _letters_of(path: str) -> frozenset[int]:
    try:
        return frozenset(font_manager.get_font(path).get_charmap())
    except (OSError, RuntimeError):  # removed since matplotlib listed it, or of fixed size only
        return frozenset()
