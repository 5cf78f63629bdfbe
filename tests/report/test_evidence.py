"""The plots of `rank`, and the page."""

import sys
from html.parser import HTMLParser
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.dates import datestr2num
from matplotlib.figure import Figure
from matplotlib.text import Text

from ocsvm_cli.report.figures import Mark, label_marks, new_figure
from ocsvm_cli.text import printable
from tests.conftest import ENVIRONMENT, SAMPLES, start
from tests.report.conftest import ledger


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], {}
        self.feed(Path(path).read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        if text.strip():
            self.texts.setdefault(self.tags[-1], []).append(text.strip())


def svg_texts(path):
    return list(ElementTree.parse(path).getroot().itertext())


@pytest.fixture
def drawn(monkeypatch):
    """The figures, in place of their files."""
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(figure))
    return figures


def test_a_number_is_drawn_against_what_predicts_it(ocsvm, invoices, drawn):
    assert ocsvm("rank", invoices, "-n", 1, "--plot", "a.png").status == 0
    (axes,) = drawn[0].axes
    cloud, marks = axes.lines[-2:]
    assert "net" in axes.get_xlabel() and axes.get_ylabel() == "total"
    assert sorted(cloud.get_ydata()) == sorted(ledger()["total"])
    assert list(marks.get_ydata()) == [9000] and 90 < marks.get_xdata()[0] < 130
    assert [(label.get_text(), label.xy[1]) for label in axes.texts] == [("INV-1040", 9000)]


def test_a_price_that_is_wrong_for_its_vendor_is_drawn_by_vendor(ocsvm, drawn):
    assert ocsvm("rank", SAMPLES / "expenses.csv", "-n", 5, "--plot", "a.png").status == 0
    (axes,) = (axes for axes in drawn[0].axes if axes.get_xlabel() == "price")
    (price,), (line,) = axes.lines[-1].get_data()
    assert (price, axes.get_yticklabels()[int(line)].get_text()) == (450, "Corner Cafe")


def test_an_incident_is_shaded_on_its_own_measure_and_band(ocsvm, fleet, drawn):
    assert ocsvm("rank", *fleet, "--incidents", "-n", 1, "--plot", "a.png").status == 0
    _, axes = drawn[0].axes
    assert axes.figure.get_suptitle().strip() == "mem on b"
    (x, y), (shade,) = axes.lines[0].get_data(), axes.patches
    assert y.max() == 90 and x[y.argmax()] == pytest.approx(
        datestr2num("2026-01-03 20:20"), abs=1e-6
    )
    assert shade.get_x() < x[y.argmax()] < shade.get_x() + shade.get_width()
    band = axes.collections[0].get_paths()[0].vertices[:, 1]
    assert 35 < band.min() < 47 and 53 < band.max() < 65


def test_labels_do_not_collide():
    spots = np.random.default_rng(0).uniform(0.4, 0.6, (25, 2))
    with new_figure(6, 3) as figure:
        axes = figure.subplots()
        label_marks(figure, [(axes, [Mark(x, y, "row 123456") for x, y in spots])])
        figure.draw_without_rendering()
        boxes = [Text.get_window_extent(label) for label in axes.texts]
    assert len(boxes) > 2 and not any(a.overlaps(b) for a, b in combinations(boxes, 2))


def test_the_page_has_the_findings_by_cause_with_their_cells_marked(ocsvm, invoices):
    assert ocsvm("rank", invoices, "-n", 2, "-o", "a.html").status == 0
    page = Page("a.html")
    assert page.texts["h1"] == ["The 2 oddest of 402 rows in ledger.csv"]
    assert page.texts["h2"][0] == "total" and page.texts["mark"][0] == "9000.0"
    assert page.tags.count("svg") == 2 and "invoice (id)" in page.texts["dd"]
    links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    assert links and all(link.startswith(("#", "data:")) for link in links)


def test_predict_writes_a_page_of_incidents_once_with_a_state(ocsvm, fleet):
    line = ["predict", *fleet, "--incidents", "--state", "s", "--fail-on-anomaly", "-o", "a.html"]
    assert ocsvm(*line).status == 1
    page = Page("a.html")
    assert page.texts["h2"][0] == "mem" and "mem on b" in page.texts["text"]
    assert ocsvm(*line).status == 0 and Page("a.html").texts["p"] == ["No incidents."]


def test_markup_formulas_and_control_characters_stay_text(ocsvm, write):
    name, cell, file = "</svg><i>$\\x{$\x1b", "=A1<script>\x07&lt;", "<b>$^$\x1b&amp;.csv"
    table = ledger().rename(columns={"currency": name})
    table.loc[90, name] = cell
    path = write(table.to_csv(index=False), file)
    assert ocsvm("rank", path, "-n", 2, "-o", "a.html", "--plot", "a.svg").status == 0
    page = Page("a.html")
    assert not {"i", "b", "script"} & set(page.tags)
    assert printable(cell) in page.texts["mark"] and printable(name) in page.texts["th"]
    assert page.texts["h1"][0].endswith(printable(file))
    for texts, expected in (
        (page.texts["text"], [name, cell]),
        (svg_texts("a.svg"), [name, cell, file]),
    ):
        assert all(printable(text) in "\n".join(texts) for text in expected)
    assert not set(b"\x1b\x07") & set(Path("a.html").read_bytes() + Path("a.svg").read_bytes())


def test_without_matplotlib_the_page_has_its_tables_and_a_hint(ocsvm, invoices, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    ocsvm("rank", invoices, "--plot", "a.png").refuses("matplotlib", "[plot]")
    assert ocsvm("rank", invoices, "-o", "a.html").status == 0
    page = Page("a.html")
    assert "svg" not in page.tags and "9000.0" in page.texts["mark"]
    assert any("[plot]" in text for text in page.texts["p"])


def test_the_user_s_matplotlib_settings_do_not_matter(ocsvm, invoices, write, tmp_path):
    line = ["rank", invoices, "-n", 1, "--plot"]
    with matplotlib.rc_context({"font.size": 30}):
        assert ocsvm(*line, "plain.png").status == 0
    write("axes.formatter.use_mathtext: True\ntext.usetex: True\nsavefig.dpi: 20\n", "matplotlibrc")
    process = start(*line, "theirs.png", "-q", env=ENVIRONMENT | {"MPLBACKEND": "inline-absent"})
    assert (process.communicate()[1], process.returncode) == (b"", 0)
    assert Path("theirs.png").read_bytes() == Path("plain.png").read_bytes()
