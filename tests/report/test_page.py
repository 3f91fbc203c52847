import base64

from fewer.report._page import embedded, new_figure, render_page


def test_text_stays_text():
    page = render_page("base.html", title="<script>alert(1)</script>")
    assert "<script>" not in page
    assert "&lt;script&gt;" in page


def test_a_figure_is_inlined_as_a_png():
    kind, content = embedded(new_figure(1, 1)).split(",")
    assert kind == "data:image/png;base64"
    assert base64.b64decode(content).startswith(b"\x89PNG")
