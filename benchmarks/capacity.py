"""An index-only simulation of a million images, and on paper, ten million.

A copy of the large store gets the tree that a million images would have. Its posting lists are then brought to the
length that they would have, by repeating the distractors' postings under random new image numbers. Only the lists that
the photos read are filled, since no other is touched. Queries are the real ones, with the index in the page cache.
"""

from collections.abc import Sequence
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.support.derived import crowded_store
from benchmarks.support.tables import Table
from benchmarks.support.timing import race
from benchmarks.support.workspace import Workspace, copy_store, note, parser, spread, top1
from packshot import Catalog
from packshot.store.codec import number_key
from packshot.store.index import Index
from packshot.vocabulary.kmeans import words_for

_WORDS_A_COMMIT = 2000
_RANDOM = np.random.default_rng(0)


def with_tree_for(images: int, source: Path, workspace: Workspace) -> Path:
    def build(path: Path) -> None:
        with Catalog(copy_store(source, path)) as catalog:
            growth = images / catalog.info().images
            with patch(
                "packshot.training.words_for", lambda features, shape: words_for(round(features * growth), shape)
            ):
                catalog.train()

    return workspace.built(f"stores/{source.name}-tree-for-{images}", build)


class Inflater:
    """Lengthens posting lists as if the catalog held `images` images."""

    def __init__(self, catalog: Catalog, images: int) -> None:
        self._catalog, self._images, self._filled, self.postings = catalog, images, np.zeros(0, int), 0
        with catalog.store.snapshot() as snapshot:
            self.index, descriptors = snapshot.index, snapshot.descriptors
            records = list(descriptors.image_records())
        self._distractors = [record.number for product, _, record in records if product.startswith(("poster", "synth"))]
        self._first = max(record.number for _, _, record in records) + 1
        self._new = images - len(records)
        with self.index.database.write() as transaction:  # the count of images enters the scoring
            for number in range(self._first, self._first + self._new):
                transaction.put("words", number_key(number), b"")

    def fill_for(self, photos: Sequence[Path]) -> None:
        """Longer lists may send a query down another path, so this repeats until it reads no new list."""
        while len(words := np.setdiff1d(self._words_read(photos), self._filled)):
            note(f"filling {len(words):,} lists")
            for start in range(0, len(words), _WORDS_A_COMMIT):
                self._fill(words[start : start + _WORDS_A_COMMIT])
            self._filled = np.union1d(self._filled, words)

    def _words_read(self, photos: Sequence[Path]) -> np.ndarray:
        with patch.object(Index, "postings", autospec=True, side_effect=Index.postings) as postings:
            for photo in photos:
                self._catalog.recognize(photo)
        return np.concatenate([call.args[2] for call in postings.call_args_list])

    def _fill(self, words: np.ndarray) -> None:
        with self.index.database.write() as transaction:
            real = self.index.postings(transaction, words)
            real = real[np.isin(real["image"], self._distractors)]
            rows = np.repeat(real, _RANDOM.poisson(self._new / len(self._distractors), len(real)))
            rows["image"] = self._first + _RANDOM.integers(self._new, size=len(rows))
            pairs = np.sort(rows.view(f"S{rows.itemsize}")).view([("key", "V4"), ("value", f"V{rows.itemsize - 4}")])
            self.postings += transaction.cursor("postings").putmulti(pairs.tolist(), append=True)[1]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--distractors", type=int, default=40_000, help="in the real store that it starts from")
    arguments.add_argument("--images", type=int, default=1_000_000)
    options = arguments.parse_args()
    workspace, images = Workspace.of(options), options.images
    source = with_tree_for(images, crowded_store(workspace, options.distractors), workspace)
    queries = spread(workspace.queries("covers"), options.sample or 40)
    photos = [query.photo for query in queries]

    with workspace.scratch() as scratch, Catalog(copy_store(source, scratch / "store")) as catalog:
        real, descriptor_bytes = catalog.info(), catalog.store.database.used_bytes()
        inflater = Inflater(catalog, images)
        index_bytes = inflater.index.database.used_bytes()
        inflater.fill_for(photos)
        before, after = race({"real": Catalog(source).recognize, "simulated": catalog.recognize}, photos).values()
        with inflater.index.database.read() as transaction:
            postings_an_image = (transaction.count("postings") - inflater.postings) / real.images
        bytes_a_posting = (inflater.index.database.used_bytes() - index_bytes) / inflater.postings

    def gigabytes(count: int) -> tuple[str, str]:
        each = postings_an_image * bytes_a_posting, descriptor_bytes / real.images
        return tuple(f"{count * size / 1e9:,.1f}" for size in each)

    table = Table(
        f"{real.words:,} words, {postings_an_image:.0f} postings an image, {bytes_a_posting:.1f} bytes each on disk",
        *("Images", "Kind", "Postings, GB", "Descriptor store, GB", "Mean query, ms", "p95", "Right"),
    )
    for count, kind, timings in ((real.images, "real", before), (images, "simulated", after)):
        right = f"{top1(timings.results, queries).count} of {len(queries)}"
        table.row(count, kind, *gigabytes(count), round(timings.wall.mean_ms), round(timings.wall.p95_ms), right)
    # The tree has stopped growing by then, so lists and the time to scan them grow in step with the catalog.
    slope = (after.wall.mean_ms - before.wall.mean_ms) / (images - real.images)
    table.row(
        10 * images, "on paper", *gigabytes(10 * images), round(after.wall.mean_ms + 9 * images * slope), None, None
    )


if __name__ == "__main__":
    main()
