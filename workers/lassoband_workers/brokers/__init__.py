"""Telling workers of new units, and waiting requests of ended jobs.

A broker only saves time. The database is the record, so every message may be lost or repeated.
"""

from lassoband_workers.brokers.base import Broker
from lassoband_workers.brokers.local import LocalBroker
from lassoband_workers.errors import SetupError
from lassoband_workers.settings import Settings


def connect(settings: Settings) -> Broker:
    if settings.broker_url is None:
        return LocalBroker()
    try:
        from lassoband_workers.brokers.celery_redis import CeleryBroker
    except ImportError:
        raise SetupError("A broker needs the extra: pip install 'lassoband[cluster]'.") from None
    return CeleryBroker(settings.broker_url.get_secret_value())
