"""The sections of the report, in order."""

from collections.abc import Iterator, Sequence
from importlib.resources import files

from packshot.evaluation.figures import Figures, precision_against_coverage, summarise
from packshot.evaluation.report import charts
from packshot.evaluation.report.failures import ReferenceFinder, worst_failures
from packshot.evaluation.report.markup import Markup, tag
from packshot.evaluation.report.matrix import confusion_matrix
from packshot.evaluation.retrieval import RetrievalFigures
from packshot.evaluation.trials import Trial

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def render_report(
    trials: Sequence[Trial],
    reference: ReferenceFinder,
    retrieval: RetrievalFigures | None = None,
    title: str = "packshot evaluation",
) -> str:
    """The page, in ASCII, so that it can be saved in any encoding. Each failed trial's photo is read from its path."""
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=_POLICY),
        tag("title", title),
        tag("style", Markup(files(__package__).joinpath("style.css").read_text("utf-8"))),
    )
    sections = (tag("section", tag("h2", name), content) for name, content in _sections(trials, reference, retrieval))
    page = "<!doctype html>" + tag("html", head, tag("body", tag("h1", title), *sections), lang="en")
    return page.encode("ascii", "xmlcharrefreplace").decode()


def _sections(
    trials: Sequence[Trial], reference: ReferenceFinder, retrieval: RetrievalFigures | None
) -> Iterator[tuple[str, Markup]]:
    figures = summarise(trials)
    yield "Recognition", _tiles(figures.rows())
    if retrieval:
        yield "Similar images", _tiles(retrieval.rows())
    if figures.calibration:
        yield "Confidence and time", _charts(trials, figures)
        yield "Confusion matrix", confusion_matrix(trials)
        yield "Worst failures", worst_failures(trials, reference)
    if figures.unreadable:
        yield "Unreadable photos", tag("ul", *(tag("li", f"{t.photo}: {t.error}") for t in trials if not t.recognition))


def _tiles(rows: Sequence[tuple[str, str]]) -> Markup:
    parts = ((label, *text.partition(" (")) for label, text in rows)
    tiles = (
        tag("div", tag("dt", label), tag("dd", value, tag("small", bracket + interval)))
        for label, value, bracket, interval in parts
    )
    return tag("dl", *tiles)


def _charts(trials: Sequence[Trial], figures: Figures) -> Markup:
    assert figures.calibration
    drawn = {
        "Precision against coverage": (
            charts.coverage_chart(precision_against_coverage(trials)),
            "A lower confidence threshold answers more photos (coverage); precision is the share answered rightly.",
        ),
        "Calibration": (
            charts.calibration_chart(figures.calibration),
            "An honest confidence lies on the diagonal. A larger dot holds more photos.",
        ),
        "Latency": (
            charts.latency_chart([trial.seconds for trial in trials if trial.recognition]),
            f"From file to answer: {figures.latency}.",
        ),
    }
    panels = (tag("figure", tag("h3", name), chart, tag("figcaption", note)) for name, (chart, note) in drawn.items())
    return tag("div", *panels, class_="charts")
