"""The service against the embedded catalog: accuracy when filled and queried over HTTP, and the time that HTTP adds.

`accuracy` fills one store through the service and another embedded. `latency` asks the first of them both ways.
"""

from pathlib import Path
from statistics import median

from benchmarks.support.tables import Table
from benchmarks.support.timing import race
from benchmarks.support.workspace import SETS, Workspace, library_version, parser
from packshot import Catalog
from packshot.evaluation import Rate, paired_difference
from packshot_workers.client import Client
from tests.service.running import RunningService


def filled_by_service(workspace: Workspace, set_name: str) -> Path:
    def fill(store: Path) -> None:
        with RunningService(store, concurrency=None) as service, Client(service.url, service.key) as client:
            service.settle(3600)  # the jobs of an interrupted run
            held = {(product.product_id, image.image_id) for product in client.products() for image in product.images}
            for path in sorted((workspace.data / SETS[set_name][0]).glob("*/*")):
                if (path.parent.name, path.stem) not in held:
                    client.put_image(path.parent.name, path, path.stem)
            service.settle(3600)

    return workspace.built(f"stores/{set_name}-by-service", fill)


def compare_accuracy(workspace: Workspace, set_names: list[str]) -> None:
    table = Table("Top-1", "Set", "Images", "Embedded", "Through the service", "Paired difference")
    for name in set_names:
        queries, store = workspace.queries(name), filled_by_service(workspace, name)
        with RunningService(store) as service, Client(service.url, service.key) as client:
            images = client.info().images
            over_http = workspace.trials(f"{store.name}-{library_version()}", client.recognize, queries)
        embedded, served = (
            [trial.leader_is_right for trial in trials]
            for trials in (workspace.answers(workspace.set_store(name), queries), over_http)
        )
        table.row(name, images, Rate.of(embedded), Rate.of(served), paired_difference(embedded, served))


def compare_latency(workspace: Workspace, set_names: list[str]) -> None:
    table = Table("Time a query", "Set", "Embedded", "Over HTTP", "Difference of medians, ms")
    for name in set_names:
        photos = [query.photo.read_bytes() for query in workspace.queries(name)]
        store = filled_by_service(workspace, name)
        with RunningService(store) as service, Client(service.url, service.key) as client, Catalog(store) as catalog:
            embedded, served = race({"embedded": catalog.recognize, "http": client.recognize}, photos).values()
        added = median(served.wall_seconds) - median(embedded.wall_seconds)
        table.row(name, embedded.wall, served.wall, f"{1000 * added:.1f}")


def main() -> None:
    arguments = parser(__doc__, ["accuracy", "latency"])
    arguments.add_argument("--sets", nargs="+", choices=SETS, default=["grocery-catalog", "grocery-packshots"])
    options = arguments.parse_args()
    workspace = Workspace.of(options)
    for part in options.only:
        {"accuracy": compare_accuracy, "latency": compare_latency}[part](workspace, options.sets)


if __name__ == "__main__":
    main()
