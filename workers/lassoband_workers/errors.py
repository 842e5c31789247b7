"""What can go wrong with stored jobs and data sets, beyond bad input."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from lassoband_schemas.errors import InputError, LassobandError


class SetupError(LassobandError):
    """The service or worker cannot start as it is configured."""


class NotFoundError(LassobandError):
    slug = "not-found"
    title = "Not found"
    status = 404


class NotReadyError(LassobandError):
    slug = "not-ready"
    title = "No result"
    status = 409


class KeyReusedError(InputError):
    slug = "idempotency-key-reused"
    title = "Idempotency key reused"


class QueueFullError(LassobandError):
    slug = "queue-full"
    title = "Too many unfinished jobs"
    status = 429


class QuotaError(LassobandError):
    slug = "quota-exceeded"
    title = "Storage quota exceeded"
    status = 413


class TimeLimitError(LassobandError):
    slug = "time-limit"
    title = "Time limit exceeded"
    status = 422


class WorkerLostError(LassobandError):
    slug = "worker-lost"
    title = "Worker lost"


class UnavailableError(LassobandError):
    slug = "unavailable"
    title = "Service unavailable"
    status = 503

    def __init__(self, message: str, cause: str | None = None) -> None:
        super().__init__(message)
        self.cause = cause  # for the operator's log, and never shown to a user


class StorageFullError(LassobandError):
    slug = "storage-full"
    title = "Storage full"
    status = 507

    def __str__(self) -> str:
        return (
            "The service's disk is full, so this was not stored. What was stored before is "
            "unharmed. Delete jobs or data sets, or free space, and try again."
        )


class OutOfMemoryError(LassobandError):
    slug = "out-of-memory"
    title = "Out of memory"
    status = 413

    def __str__(self) -> str:
        return (
            "The service has too little memory for this. Ask for fewer targets or draws, send "
            "a smaller table, or give the service more memory."
        )


class ValueTooLargeError(Exception):
    """A stored value is larger than its reader has agreed to hold in memory."""


@contextmanager
def full_disk_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise StorageFullError from error
        raise
