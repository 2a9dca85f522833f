"""Prometheus metrics. Every process adds to totals in Redis, so any API process reports the whole service."""

from packshot_workers.metrics.recording import Metrics

__all__ = ["Metrics"]
