"""Celery on Redis as the broker.

A message only says that a unit is waiting, and is acknowledged early. The worker that gets it asks
the database whose turn it is, which a queue's order could not tell.
"""

import logging
import os
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import redis
from celery import Celery
from kombu.exceptions import KombuError
from redis.backoff import NoBackoff
from redis.retry import Retry

from lassoband_workers import logs
from lassoband_workers.brokers.base import Consumer
from lassoband_workers.errors import SetupError, UnavailableError
from lassoband_workers.store import units
from lassoband_workers.store.database import Database
from lassoband_workers.store.queue import News

_QUEUE = "lassoband.units"
_LONGEST_QUEUE = 1000  # messages; it is filled up again each second
_TASK = "lassoband.run_unit"
_ENDINGS = "lassoband.endings"
_TIMEOUTS: dict[str, Any] = {"socket_timeout": 3, "socket_connect_timeout": 3}
_VERIFIED = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"}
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
        try:
            self._url = _with_verification(url)
            self._redis = redis.Redis.from_url(self._url, retry=Retry(NoBackoff(), 1), **_TIMEOUTS)
        except ValueError:  # its message quotes part of the password
            raise SetupError(_URL_FORM) from None
        self._sender = ThreadPoolExecutor(1)  # so that a frozen Redis blocks no caller of `send`
        self._paused_until = 0.0
        self._resending: Future[None] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return CeleryBroker, (self._url,)

    @cached_property
    def _app(self) -> Celery:
        # Celery prefers variables such as CELERY_BROKER_URL, set for another program, to our URL.
        for name in [name for name in os.environ if name.startswith("CELERY_")]:
            del os.environ[name]
        app = Celery("lassoband", broker=self._url, set_as_current=False)
        app.conf.update(
            task_default_queue=_QUEUE,
            task_ignore_result=True,
            task_publish_retry=False,
            broker_connection_max_retries=None,
            broker_connection_retry_on_startup=True,
            broker_transport_options=_TIMEOUTS,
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
        def run_unit() -> None:
            consumer.run()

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
        except _FAULTS as error:
            message = "The broker does not answer. Accepted jobs wait."
            raise UnavailableError(message, str(error)) from None

    def _top_up(self, database: Database) -> None:
        """Send as many messages as the queue lacks to have one for each waiting unit."""
        if waiting := units.count_waiting(database):
            with suppress(*_FAULTS):
                self._publish(News(offers=waiting - self._queue_length()))

    def _publish(self, news: News) -> None:
        if time.monotonic() < self._paused_until:
            return
        try:
            for job_id in news.ended:
                self._redis.publish(_ENDINGS, job_id)
            if news.offers > 0:
                for _ in range(min(news.offers, _LONGEST_QUEUE - self._queue_length())):
                    self._app.send_task(_TASK)
        except _FAULTS as error:
            self._paused_until = time.monotonic() + _PAUSE_SECONDS
            logs.event("the broker does not answer", logging.WARNING, cause=str(error))

    def _queue_length(self) -> int:
        return int(self._redis.llen(_QUEUE))


def _with_verification(url: str) -> str:
    """Celery accepts any certificate for rediss://, unless the URL says otherwise."""
    parts = urlsplit(url)
    if parts.scheme != "rediss":
        return url
    return parts._replace(query=urlencode(_VERIFIED | dict(parse_qsl(parts.query)))).geturl()
