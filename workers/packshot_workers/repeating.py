"""Duties that a process has beside its work."""

import logging
from collections.abc import Callable
from threading import Thread
from time import sleep

from packshot.errors import StoreError
from packshot_workers.errors import TryLater, redis_errors

log = logging.getLogger(__name__)


def every_second(duty: Callable[[], None]) -> None:
    def repeat() -> None:
        complaint = None
        while True:
            try:
                with redis_errors():
                    duty()
                complaint = None
            except Exception as error:
                if str(error) != complaint:  # once for each outage
                    log.warning(complaint := str(error), exc_info=not isinstance(error, TryLater | StoreError))
            sleep(1)

    Thread(target=repeat, daemon=True).start()
