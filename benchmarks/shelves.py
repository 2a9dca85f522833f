"""`--all` on the shelf scenes, against their labels. What it found is drawn in WORK/shelves."""

import csv
from collections import Counter, defaultdict

from benchmarks.support.tables import Table
from benchmarks.support.timing import Timings
from benchmarks.support.workspace import Workspace, parser, stock
from packshot import Catalog
from packshot.drawing import draw_recognition


def listed(counts: Counter) -> str:
    return ", ".join(f"{count} {product_id}" for product_id, count in sorted(counts.items()))


def main() -> None:
    workspace = Workspace.of(parser(__doc__).parse_args())
    data, labels = workspace.data / "shelves", defaultdict(Counter)
    with (data / "labels.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            labels[row["scene"]][row["product_id"]] = int(row["count"])

    store, found_in_all = workspace.store("shelves", lambda catalog: stock(catalog, [data / "catalog"])), 0
    table = Table("Shelves", "Scene", "Matches", "Labelled", "Missed", "Beyond the labels", "ms")
    with Catalog(store) as catalog:
        for scene in sorted((data / "scenes").iterdir()):
            timings = Timings().call(lambda photo: catalog.recognize(photo, all=True), scene)
            [recognition], labelled = timings.results, labels[scene.stem]
            found = Counter(match.product_id for match in recognition.matches)
            found_in_all += (found & labelled).total()
            cells = labelled.total() or None, listed(labelled - found), listed(found - labelled)
            table.row(scene.stem, found.total(), *cells, round(timings.wall.mean_ms))
            draw_recognition(scene, recognition).save(workspace.folder("shelves") / f"{scene.stem}.png")
    print(f"\nFound {found_in_all} of the {sum(counts.total() for counts in labels.values())} labelled boxes.")


if __name__ == "__main__":
    main()
