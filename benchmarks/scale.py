"""How query time, accuracy, adding, size, training and start-up change from 4,000 distractors to 40,000.

Those past the 4,000 real ones are synthetic: mirror images and collages. Each distractor is a product of its own.
"""

from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

from benchmarks.support.derived import crowded_store
from benchmarks.support.processes import memory_of_children, packshot
from benchmarks.support.tables import Table
from benchmarks.support.timing import Timings, race
from benchmarks.support.workspace import Workspace, parser, spread, top1
from packshot import Catalog
from packshot.evaluation import Rate, paired_difference
from packshot.store.database import Transaction

Stores = dict[str, Path]  # by title, smallest first


def queries(workspace: Workspace, stores: Stores) -> None:
    photos = workspace.queries("covers")
    timings = race({title: Catalog(store).recognize for title, store in stores.items()}, [q.photo for q in photos])
    table, first = (
        Table("The covers photos on one core", "Catalog", "Top-1", "Time", "Growth"),
        next(iter(timings.values())),
    )
    for title, each in timings.items():
        table.row(title, top1(each.results, photos), each.wall, f"{each.wall.mean_ms / first.wall.mean_ms:.2f}x")


def packshots(workspace: Workspace, stores: Stores) -> None:
    title, largest = [*stores.items()][-1]
    with Catalog(largest) as catalog:
        catalog.product(
            workspace.queries("grocery-packshots")[0].truth
        )  # only a store past the real distractors has it
    alone, crowded = (
        [trial.leader_is_right for trial in workspace.answers(store, workspace.queries("grocery-packshots"))]
        for store in (workspace.set_store("grocery-packshots"), largest)
    )
    table = Table("Top-1 of grocery/packshots", "Alone", f"With {title}", "Paired difference")
    table.row(Rate.of(alone), Rate.of(crowded), paired_difference(alone, crowded))


def one_add(workspace: Workspace, stores: Stores) -> None:
    newcomers = spread(sorted((workspace.data / "corel").glob("*/*")), workspace.sample or 60)
    catalogs = {title: Catalog(store) for title, store in stores.items()}
    adders = {title: lambda path, each=each: each.add("newcomer", path) for title, each in catalogs.items()}
    try:
        timings = race(adders, newcomers)
    finally:
        for catalog in catalogs.values():
            catalog.remove("newcomer")
    table = Table("One add, until it is searchable", "Catalog", "Median ms", "p95 ms")
    for title, each in timings.items():
        table.row(title, f"{each.wall.p50_ms:.1f}", f"{each.wall.p95_ms:.1f}")


def bytes_read(catalog: Catalog, photo: Path) -> int:
    """The size of every value that one query takes from the two stores."""
    sizes = []

    def counted(read: Callable) -> Callable:
        def reading(*arguments):
            value = read(*arguments)
            sizes.append(0 if value is None else len(value))
            return value

        return reading

    with patch.multiple(Transaction, get=counted(Transaction.get), packed=counted(Transaction.packed)):
        catalog.recognize(photo)
    return sum(sizes)


def size_of(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def sizes(workspace: Workspace, stores: Stores) -> None:
    table = Table(
        "Bytes an image",
        *("Catalog", "Images", "Words", "Postings", "Index file", "Both stores", "Originals", "Bytes read a query"),
    )
    for title, store in {"covers alone": workspace.set_store("covers"), **stores}.items():
        with Catalog(store) as catalog:
            info = catalog.info()
            read = fmean(bytes_read(catalog, query.photo) for query in spread(workspace.queries("covers"), 50))
        totals = info.postings_bytes, size_of(store / "index"), info.store_bytes, size_of(store / "originals")
        table.row(title, info.images, info.words, *(total // info.images for total in totals), round(read))


def start_up(workspace: Workspace, stores: Stores) -> None:
    photo = workspace.queries("covers")[0].photo
    commands = {"`packshot --help`": ["--help"]}
    commands |= {
        f"`packshot recognize`, {title}": ["recognize", photo, "--store", path] for title, path in stores.items()
    }
    timings = race({title: lambda _, words=words: packshot(*words) for title, words in commands.items()}, range(5))
    table = Table("From start to exit, five times", "Command", "Median ms", "Slowest")
    for title, each in timings.items():
        table.row(title, round(each.wall.p50_ms), round(each.wall.max_ms))


def training(workspace: Workspace, stores: Stores) -> None:
    table = Table("`packshot train`", "Catalog", "Seconds", "Peak private MB", "With mapped files")
    for title, store in stores.items():
        with memory_of_children(every_seconds=0.2) as peak:
            timings = Timings().call(packshot, "train", "--store", store)
        table.row(title, round(timings.wall_seconds[0]), peak.private, peak.resident)


PARTS = {part.__name__.replace("_", "-"): part for part in (queries, packshots, one_add, sizes, start_up, training)}


def main() -> None:
    arguments = parser(__doc__, PARTS)
    arguments.add_argument("--distractors", type=int, nargs="+", default=[4000, 40_000])
    options = arguments.parse_args()
    workspace = Workspace.of(options)
    stores = {f"{count:,} distractors": crowded_store(workspace, count) for count in sorted(options.distractors)}
    for part in options.only:
        PARTS[part](workspace, stores)


if __name__ == "__main__":
    main()
