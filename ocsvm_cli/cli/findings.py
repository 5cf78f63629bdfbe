"""Show a ranking: as rows, a table, pictures, a plot or a page."""

from __future__ import annotations

from ocsvm_cli.cli.options import Options
from ocsvm_cli.cli.output import print_rich, render, writing, writing_rows
from ocsvm_cli.io.writer import Style
from ocsvm_cli.report.digest import Digest
from ocsvm_cli.report.pictures import Picture, picture_grid


def write_findings(
    options: Options, style: Style, digest: Digest, *, pictures: list[Picture] | None = None
) -> None:
    if options.plot and pictures is not None:
        from ocsvm_cli.report.plots import plot_pictures

        plot_pictures(pictures, options.plot)
    elif options.plot:
        from ocsvm_cli.report.evidence_figure import plot_evidence

        plot_evidence(digest, options.plot)
    if pictures is not None and (style.format == "table" or not (options.format or options.output)):
        print_rich(
            options,
            lambda console: picture_grid(
                pictures, console.width, console.color_system in ("256", "truecolor")
            ),
        )
    elif style.format == "table":
        from ocsvm_cli.report.tables import ranking_table

        print_rich(options, lambda console: ranking_table(digest, console.width))
    elif style.format == "html":
        from ocsvm_cli.report.page import page

        text = page(digest)
        with writing(options) as write:
            write(text)
    else:
        with writing_rows(options, style) as put:
            put(render(digest.ranking.result, style, leading=not options.incidents))
