"""The sweeper makes up for whatever a crash left undone. Every worker offers to run it; one does, each second."""

import logging
from time import time

from packshot_workers import logs
from packshot_workers.broker import tickets_key
from packshot_workers.jobs.stage import Stage
from packshot_workers.service import Service

log = logging.getLogger(__name__)

_MAX_TICKETS = 100  # a sweep stays short; the next one sends more


def sweep(service: Service) -> None:
    if not service.redis.set("packshot:swept", 1, nx=True, px=900):
        return
    for job in service.jobs.sweep():
        service.metrics.job_ended(job.kind, "failed" if job.ended else "retried", time() - job.created_at)
        with logs.about(job_id=job.id, stage=job.stage):
            log.warning("%s: %s", "failed" if job.ended else "to be tried again", job.error)
    for stage in Stage:
        waiting, _ = service.jobs.waiting(stage)
        if waiting:
            service.broker.wake(stage, min(waiting - service.redis.llen(tickets_key(stage)), _MAX_TICKETS))
