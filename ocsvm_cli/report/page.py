"""The findings as one page of HTML, which needs no network and no scripts."""

from __future__ import annotations

import html
from collections.abc import Iterator

from ocsvm_cli.detection.inspection import describe
from ocsvm_cli.report.column_plots import column_panel
from ocsvm_cli.report.digest import Cause, Digest, counted
from ocsvm_cli.report.evidence_figure import SERIES_LEGEND, panel_svg
from ocsvm_cli.report.figures import GET_MATPLOTLIB, Panel, has_matplotlib
from ocsvm_cli.report.series_plots import SeriesPlots
from ocsvm_cli.report.summaries import column_lines, relation_lines
from ocsvm_cli.text import printable

_MOST_PLOTTED, _CLOSE_UPS_FOR_A_CAUSE = 12, 2
_MOST_COLUMNS = 14  # of the input, besides those that a cause's findings blame
_LONGEST_CELL = 200
# The browser is told to refuse anything but our own styles and the pictures inside the page.
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_STYLE = """
body { font: 15px/1.45 system-ui, sans-serif; color: #222; background: #fff;
  max-width: 100em; margin: 2em auto; padding: 0 2em; overflow-wrap: break-word }
p { max-width: 70em }
h1 { font-size: 1.6em; margin-bottom: .3em }
h2 { font-size: 1.2em; margin-top: 2em; padding-top: .8em; border-top: 1px solid #ddd }
h2 small, .note, dt { color: #666; font-weight: normal }
nav a { display: inline-block; margin: 0 .4em .4em 0; padding: .15em .7em; border-radius: 1em;
  background: #e8f1f8; color: #005a8c; text-decoration: none }
.scroll { overflow-x: auto }
table { border-collapse: collapse; font-size: .88em }
th, td { padding: .3em .6em; text-align: left; vertical-align: top; border-bottom: 1px solid #eee }
th { vertical-align: bottom; border-color: #999 }
.number { text-align: right; font-variant-numeric: tabular-nums }
.number, .short { white-space: nowrap }
.reasons { min-width: 20em }
.unflagged { color: #777 }
mark { background: #ffdcc8; color: #8c2d00; font-weight: 600; padding: .1em .3em; margin: 0 -.3em }
figure { display: inline-block; max-width: 100%; margin: .4em 1em .6em 0 }
svg { max-width: 100%; height: auto }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .25em 1.2em }
dd { margin: 0; min-width: 0 }
@media print { figure, tr { break-inside: avoid } .scroll { overflow: visible } }
"""


def page(digest: Digest) -> bytes:
    return "\n".join(_Page(digest).parts()).encode()


class _Page:
    def __init__(self, digest: Digest) -> None:
        self._digest, self._plotting = digest, has_matplotlib()
        self._series = SeriesPlots(digest) if digest.model.series else None
        self._noun = "incident" if digest.incidents else "row"

    def parts(self) -> Iterator[str]:
        digest = self._digest
        yield '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">'
        yield f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
        yield '<meta name="viewport" content="width=device-width, initial-scale=1">'
        yield f"<title>{_text(digest.title)}</title>\n<style>{_STYLE}</style>\n</head>\n<body>"
        yield f"<h1>{_text(digest.title)}</h1>"
        yield from self._opening()
        for number, cause in enumerate(digest.causes):
            size = counted(len(cause.findings), self._noun)
            yield f'<h2 id="cause-{number}">{_text(cause.name)} <small>{size}</small></h2>'
            if self._plotting and number < _MOST_PLOTTED:
                yield from self._plots(cause)
            yield from self._table(cause)
        yield from self._checked()
        yield "</body>\n</html>\n"

    def _opening(self) -> Iterator[str]:
        digest, counts = self._digest, self._digest.ranking.result.counts
        # The links below sum up the causes.
        sentences = digest.summary()[bool(digest.height) :]
        if not digest.incidents and counts.flagged > digest.height:
            sentences.insert(0, f"In all, {counts.flagged:,} rows are odd enough to flag.")
        if counts.rejected:
            unread = counted(counts.rejected, "row")
            sentences.append(f"{unread} could not be read; the first is {counts.first_rejection}.")
        yield f"<p>{_text(' '.join(sentences))}</p>\n<nav>"
        for number, cause in enumerate(digest.causes):
            yield f'<a href="#cause-{number}">{len(cause.findings):,} for {_text(cause.name)}</a>'
        yield '<a href="#checked">what was checked</a>\n</nav>'
        if digest.height:
            legend = SERIES_LEGEND if self._series and self._plotting else ""
            legend += " Grey rows are not flagged." * (not digest.ranking.flagged.all())
            yield (
                '<p class="note">Findings are grouped by their main cause; rank 1 is the worst. '
                "A rarity of 1 in 500 means that one normal row in 500 is as odd. "
                f"An odd row is worth a look, but need not be wrong. {legend}</p>"
            )
        if not self._plotting:
            yield f'<p class="note">Plots need matplotlib: {_text(GET_MATPLOTLIB)}.</p>'
        elif self._series and (timeline := self._series.timeline()):
            yield _figure(timeline, 11.5)

    def _plots(self, cause: Cause) -> Iterator[str]:
        if self._series:
            for panel in self._series.close_ups(cause.findings, _CLOSE_UPS_FOR_A_CAUSE):
                yield _figure(panel, 5.7)
        elif cause.place is not None:
            yield _figure(column_panel(self._digest, cause), 6.6)

    def _table(self, cause: Cause) -> Iterator[str]:
        digest = self._digest
        before = digest.chosen or sorted(digest.identifying)
        blamed = {column for at in cause.findings for column in digest.blamed(at)}
        after = [j for at, j in enumerate(digest.others) if at < _MOST_COLUMNS or j in blamed]
        # The cause's own column comes first, so that it is seen without scrolling.
        after.sort(key=lambda j: (cause.place is None or j != digest.column_of(cause.place), j))
        count = "rows" if digest.incidents else "row"
        figures = {"rarity": digest.rarities} | ({"score": digest.scores} if digest.scores else {})

        def headings(columns: list[int]) -> list[str]:
            return [_cell("th", digest.heading(j), "number" * digest.numeric(j)) for j in columns]

        yield '<div class="scroll"><table>\n<thead><tr>'
        yield from (_cell("th", name, "number") for name in ("rank", count))
        yield from (*headings(before), _cell("th", "reasons"))
        yield from (*(_cell("th", name, "number") for name in figures), *headings(after))
        yield "</tr></thead>"
        for at in cause.findings:
            cells = [
                *(_cell("td", str(n), "number") for n in (at + 1, digest.added[count][at])),
                *self._inputs(at, before),
                _cell("td", digest.reasons[at], "reasons"),
                *(_cell("td", texts[at], "number") for texts in figures.values()),
                *self._inputs(at, after),
            ]
            kind = "" if digest.ranking.flagged[at] else ' class="unflagged"'
            yield f"<tr{kind}>{''.join(cells)}</tr>"
        yield "</table></div>"

    def _inputs(self, finding: int, columns: list[int]) -> Iterator[str]:
        digest, blamed = self._digest, self._digest.blamed(finding)
        for column in columns:
            text = digest.cells(column)[finding]
            kind = "number" if digest.numeric(column) else "short" * (len(text) <= 20)
            text = text[:_LONGEST_CELL] + "…" * (len(text) > _LONGEST_CELL)
            if column in blamed:
                yield f'<td class="{kind}"><mark>{_text(text or "blank")}</mark></td>'
            else:
                yield _cell("td", text, kind)

    def _checked(self) -> Iterator[str]:
        digest, facts = self._digest, describe(self._digest.model)
        learnt = f"from {counted(facts['rows'], 'row')}, at {facts['fitted_at']}"
        lines = [
            ("Read", f"{counted(digest.ranking.result.counts.read, 'row')} of {digest.source}"),
            ("Learnt", f"{learnt}, by ocsvm {facts['ocsvm_version']}"),
            *column_lines(facts, every_column=True),
            *relation_lines(facts),
        ]
        yield '<h2 id="checked">What was checked</h2>\n<dl>'
        yield from (f"<dt>{label}</dt><dd>{_text(text)}</dd>" for label, text in lines)
        yield "</dl>"


def _figure(panel: Panel, width: float) -> str:
    svg = panel_svg(panel, width)
    return f'<figure role="img" aria-label="{_text(panel.title)}">{svg}</figure>'


def _cell(tag: str, text: str, kind: str = "") -> str:
    opening = f'{tag} class="{kind}"' if kind else tag
    return f"<{opening}>{_text(text)}</{tag}>"


def _text(text: str) -> str:
    return html.escape(printable(text))
