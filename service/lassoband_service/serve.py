"""`lassoband serve`: the API and its workers, from the first check to a graceful stop."""

import gc
import os
import signal
import socket
from contextlib import closing, suppress
from types import FrameType

import uvicorn

from lassoband_service.access import Access
from lassoband_service.pool import Pool
from lassoband_workers import logs
from lassoband_workers.errors import SetupError
from lassoband_workers.manager import JobManager, open_manager
from lassoband_workers.settings import Settings

_GRACE_SECONDS = 8  # within the ten that Docker allows
_KEEP_ALIVE_SECONDS = 75  # longer than proxies keep an idle connection, so they close it first


def serve(host: str = "127.0.0.1", port: int = 8000, workers: int | None = None) -> None:
    """Answer until SIGTERM or Ctrl-C. Port 0 takes a free port, which the log then names."""
    settings = Settings.load()
    access = Access(settings)
    access.check_address(host)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        _listen(host, port) as listener,
        open_manager(settings, workers) as manager,
        closing(Pool(settings, manager.broker)) as pool,
    ):
        # FastAPI loads while the other processes start.
        from lassoband_service.app import create_app
        from lassoband_service.protocol import Protocol

        config = uvicorn.Config(
            create_app(manager, pool, access),
            lifespan="on",
            http=Protocol,
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        name = f"[{host}]" if ":" in host else host
        _Server(config, manager, f"http://{name}:{listener.getsockname()[1]}").run([listener])


def _listen(host: str, port: int) -> socket.socket:
    """The port is taken before anything starts, so that a second service changes nothing."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "Unknown host"
        raise SetupError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --host or --port."
        ) from None


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, manager: JobManager, url: str) -> None:
        super().__init__(config)
        self._manager, self._url = manager, url

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        gc.freeze()  # or each full collection would stall every request for tens of milliseconds
        logs.event("listening", url=self._url)

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._manager.expect_stop()
        super().handle_exit(sig, frame)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        logs.event("stopping")
        await super().shutdown(sockets)
