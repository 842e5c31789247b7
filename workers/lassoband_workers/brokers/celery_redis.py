"""Celery on Redis as the broker. A message holds a unit's id and is acknowledged early."""

import logging
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import Any

import redis
from celery import Celery
from kombu import Queue
from kombu.exceptions import KombuError
from redis.backoff import NoBackoff
from redis.retry import Retry

from lassoband_workers import logs
from lassoband_workers.brokers.base import Consumer
from lassoband_workers.errors import SetupError, UnavailableError
from lassoband_workers.store import units
from lassoband_workers.store.database import Database
from lassoband_workers.store.queue import FITS, STUDIES, News

_QUEUES = {FITS: "lassoband.fits", STUDIES: "lassoband.studies"}
_TASK = "lassoband.run_unit"
_ENDINGS = "lassoband.endings"
_TIMEOUTS: dict[str, Any] = {"socket_timeout": 3, "socket_connect_timeout": 3}
_FAULTS = (redis.RedisError, KombuError, OSError)
_PAUSE_SECONDS = 1.0
_URL_FORM = (
    "LASSOBAND_BROKER_URL must be redis://:password@host/0 or rediss://…, with any / ? # or @ "
    "in the password percent-encoded."
)


class CeleryBroker:
    def __init__(self, url: str) -> None:
        if not url.startswith(("redis://", "rediss://")):
            raise SetupError(_URL_FORM)
        self._url = url
        try:
            self._redis = redis.Redis.from_url(url, retry=Retry(NoBackoff(), 1), **_TIMEOUTS)
        except ValueError:  # its message quotes part of the password
            raise SetupError(_URL_FORM) from None
        self._sender = ThreadPoolExecutor(1)  # a frozen Redis must not hold up whoever has news
        self._paused_until = 0.0
        self._resending: Future[None] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return CeleryBroker, (self._url,)

    @cached_property
    def _app(self) -> Celery:
        app = Celery("lassoband", broker=self._url, set_as_current=False)
        app.conf.update(
            task_queues=[Queue(name, routing_key=name) for name in _QUEUES.values()],
            task_ignore_result=True,
            task_publish_retry=False,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_transport_options={"queue_order_strategy": "priority", **_TIMEOUTS},
            worker_disable_prefetch=True,
            worker_enable_remote_control=False,
        )
        return app

    def send(self, news: News) -> None:
        if news.offers or news.ended:
            self._sender.submit(self._publish, news)

    def resend(self, database: Database) -> None:
        if self._resending is None or self._resending.done():
            self._resending = self._sender.submit(self._top_up, database)

    def consume(self, consumer: Consumer) -> None:
        while consumer.warm_up():
            pass

        @self._app.task(name=_TASK, shared=False, lazy=False)
        def run_unit(unit_id: int) -> None:
            consumer.run(unit_id)

        self._app.set_current()  # Celery looks a delivered task up in the current app
        # This process is one of the supervisor's, which restarts it and handles its signals.
        self._app.WorkController(
            pool_cls="solo",
            concurrency=1,
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()

    def endings(self) -> Iterator[str]:
        while True:
            with suppress(*_FAULTS), self._redis.pubsub(ignore_subscribe_messages=True) as channel:
                channel.subscribe(_ENDINGS)
                while True:
                    if message := channel.get_message(timeout=60):
                        yield message["data"].decode()
            time.sleep(_PAUSE_SECONDS)

    def check(self) -> None:
        try:
            self._redis.ping()
        except _FAULTS:
            raise UnavailableError("The broker does not answer. Accepted jobs wait.") from None

    def _top_up(self, database: Database) -> None:
        """Offer as many units again as a queue is short of, oldest first, so it stays bounded."""
        waiting = units.waiting(database)
        for priority, name in _QUEUES.items():
            if offers := [offer for offer in waiting if offer.priority == priority]:
                with suppress(*_FAULTS):
                    missing = len(offers) - int(self._redis.llen(name))
                    self._publish(News(offers[: max(missing, 0)]))

    def _publish(self, news: News) -> None:
        if time.monotonic() < self._paused_until:
            return
        try:
            for job_id in news.ended:
                self._redis.publish(_ENDINGS, job_id)
            for offer in news.offers:
                self._app.send_task(_TASK, [offer.unit_id], queue=_QUEUES[offer.priority])
        except _FAULTS:
            self._paused_until = time.monotonic() + _PAUSE_SECONDS
            logs.event("the broker does not answer", logging.WARNING)
