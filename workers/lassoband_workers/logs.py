"""Logs as one JSON object a line, free of keys and of users' data."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

from lassoband_schemas.errors import LassobandError
from lassoband_workers.errors import OutOfMemoryError, UnavailableError
from lassoband_workers.settings import Settings

_log = logging.getLogger("lassoband")


def event(message: str, level: int = logging.INFO, **fields: Any) -> None:
    """Log a fixed message. Fields hold ids, counts and times, never what a user sent."""
    _log.log(level, message, extra={"fields": fields})


def explain(error: Exception, **fields: Any) -> LassobandError:
    """The error to show a user. One that nobody foresaw is logged, and its message withheld."""
    if isinstance(error, LassobandError):
        return error
    if isinstance(error, MemoryError):
        return OutOfMemoryError()
    fields["code"] = database_code(error)
    _log.error("unexpected error", exc_info=error, extra={"fields": fields})
    return LassobandError(
        f"An unexpected {type(error).__name__} stopped this. The service's log has the details."
    )


def cause_of(error: LassobandError) -> str | None:
    """Why a server was unavailable, if that is the error."""
    return error.cause if isinstance(error, UnavailableError) else None


def database_code(error: Exception) -> str | None:
    """SQLite's name for an error, or PostgreSQL's SQLSTATE. Neither quotes any data."""
    original = getattr(error, "orig", None)
    return getattr(original, "sqlite_errorname", None) or getattr(original, "sqlstate", None)


def configure(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_TerminalFormatter() if sys.stderr.isatty() else _JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    _log.setLevel(settings.log_level.upper())
    # These quote the text they stumble on: a column's name, or part of an upload.
    for name in ("py.warnings", "python_multipart", "matplotlib"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    fields = {name: v for name, v in getattr(record, "fields", {}).items() if v is not None}
    if record.exc_info and (error := record.exc_info[1]):  # its message may quote a user's data
        frames = traceback.extract_tb(error.__traceback__)
        fields["exception"] = type(error).__name__
        fields["traceback"] = [f"{at.filename}:{at.lineno} in {at.name}" for at in frames]
    return fields


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "pid": record.process,
        }
        return json.dumps(line | _fields(record))


class _TerminalFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = (f"{name}={value}" for name, value in _fields(record).items())
        return " ".join([self.formatTime(record, "%H:%M:%S"), record.getMessage(), *fields])
