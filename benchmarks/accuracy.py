"""Top-1, right and wrong answers, false matches and calibration, with the default settings.

Each part also writes its report, with the failures as pictures, to WORK/reports.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from itertools import groupby
from pathlib import Path

from benchmarks.support.derived import corner_queries, crowded_store
from benchmarks.support.tables import Table
from benchmarks.support.workspace import SETS, Workspace, copy_store, library_version, parser, stock
from packshot import Catalog
from packshot.evaluation import Trial, summarise
from packshot.evaluation.report import render_report

Scored = tuple[Path, list[Trial]]  # a store, and the trials to show beside its images


def whole_set(set_name: str, workspace: Workspace) -> Scored:
    store = workspace.set_store(set_name)
    return store, workspace.answers(store, workspace.queries(set_name) + workspace.unknown())


def covers_among_distractors(workspace: Workspace) -> Scored:
    store = crowded_store(workspace, 4000)
    return store, workspace.answers(store, workspace.queries("covers") + workspace.unknown())


def half_of_the_covers(workspace: Workspace) -> Scored:
    """Every second cover is left out, and its photos are the unknown ones."""
    kept = sorted((workspace.data / "covers/catalog").iterdir())[::2]

    def fill(catalog: Catalog) -> None:
        links = workspace.folder("half-of-the-covers")
        for folder in kept:
            if not (links / folder.name).exists():
                (links / folder.name).symlink_to(folder)
        stock(catalog, [links])

    store, held = workspace.store("covers-half", fill), {folder.name for folder in kept}
    queries = [query if query.truth in held else replace(query, truth=None) for query in workspace.queries("covers")]
    return store, workspace.answers(store, queries)


def each_product_left_out(set_name: str, workspace: Workspace) -> Scored:
    """Each photo is put to a catalog from which its product was deleted, and which was then trained again."""
    store, trials = workspace.set_store(set_name), []
    for product_id, photos in groupby(workspace.queries(set_name), key=lambda query: query.truth):
        with workspace.scratch() as scratch:
            catalog = cache(partial(_without, store, product_id, scratch))  # built only if an answer is missing
            trials += workspace.trials(
                f"{store.name}-left-out-{library_version()}",
                lambda photo, catalog=catalog: catalog().recognize(photo),
                [replace(query, truth=None) for query in photos],
            )
    return store, trials


def _without(store: Path, product_id: str, scratch: Path) -> Catalog:
    catalog = Catalog(copy_store(store, scratch / "store"))
    catalog.remove(product_id)
    catalog.train()
    return catalog


def covers_in_a_corner(workspace: Workspace) -> Scored:
    store = workspace.set_store("covers")
    return store, workspace.answers(store, corner_queries(workspace))


PARTS: dict[str, Callable[[Workspace], Scored]] = {
    **{name: partial(whole_set, name) for name in SETS},
    "covers-distractors": covers_among_distractors,
    "covers-half": half_of_the_covers,
    "covers-corner": covers_in_a_corner,
    "catalog-left-out": partial(each_product_left_out, "grocery-catalog"),
    "packshots-left-out": partial(each_product_left_out, "grocery-packshots"),
}


def write_report(path: Path, store: Path, trials: list[Trial]) -> None:
    with Catalog(store) as catalog:

        def reference(product_id: str, image_id: str | None) -> bytes:
            return catalog.image(product_id, image_id or catalog.product(product_id).images[0].image_id)

        path.parent.mkdir(exist_ok=True)
        path.write_text(render_report(trials, reference, title=path.stem), "ascii")


def main() -> None:
    options = parser(__doc__, PARTS).parse_args()
    workspace = Workspace.of(options)
    table = Table(
        "Accuracy with the default settings",
        *(
            "Part",
            "Photos",
            "Top-1 (95% interval)",
            "Answered rightly",
            "Wrongly",
            "Unknown photos matched",
            "ECE",
            "Brier",
        ),
    )
    for part in options.only:
        store, trials = PARTS[part](workspace)
        figures = summarise(trials)
        answered = (rate and rate.value for rate in (figures.answered_rightly, figures.answered_wrongly))
        false = figures.false_matches
        table.row(
            *(part, figures.photos, figures.top1, *answered),
            false and f"{false.value:.3f} ({false.count} of {false.total})",
            *(figures.calibration.expected_error, figures.calibration.brier_score),
        )
        write_report(workspace.work / "reports" / f"{part}.html", store, trials)


if __name__ == "__main__":
    main()
