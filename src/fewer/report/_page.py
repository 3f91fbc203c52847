"""Self-contained HTML pages, from autoescaping templates and inlined figures."""

import base64
import io
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.figure import Figure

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
