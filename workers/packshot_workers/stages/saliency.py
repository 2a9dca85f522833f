"""Saliency: give the features their final weights. It needs no store."""

from packshot.errors import NotFound
from packshot.ingest import weigh_by_saliency
from packshot.store.codec import decode_reference, encode_reference
from packshot_workers.jobs.records import Claim
from packshot_workers.jobs.stage import Stage
from packshot_workers.stages.catalog_settings import published_settings
from packshot_workers.stages.worker import Step, Worker


class Saliency(Worker):
    stage = Stage.SALIENCY

    def work(self, claim: Claim) -> Step:
        scratch, settings = self.service.scratch, published_settings(self.service.redis)
        for image in claim.order.all_images():
            if image.needs_features and image.features:
                try:
                    reference = decode_reference(scratch.get(claim.job.id, image.features))
                except NotFound:
                    return Stage.WEIGHTING
                image.features = scratch.put(claim.job.id, encode_reference(weigh_by_saliency(reference, settings)))
                image.needs_features = False
        return Stage.INDEXING
