"""Real servers on free loopback ports, for tests and benchmarks: lassoband and those around it.

Each is a context manager. Without its program a test skips, or fails if
LASSOBAND_REQUIRE_SERVERS=1.
"""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import urlsplit

import httpx
import psutil
import pytest


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=120, pause=0.05):
    """The first true value of `condition()`. The long default allows for compiling."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Still waiting after {seconds} seconds.")
        time.sleep(pause)
    return value


def cluster_lacks():
    """The names of the missing parts of cluster mode."""
    parts = {
        "redis-server": shutil.which("redis-server"),
        "postgresql": _postgres_program("initdb"),
        "lassoband[cluster]": find_spec("celery") and find_spec("psycopg"),
    }
    return [name for name, found in parts.items() if not found]


class Server:
    """A process in a group of its own, with its output in a file."""

    stop_signal = signal.SIGTERM
    process = None

    def __init__(self, folder, command, **options):
        self.folder, self._command, self._options = Path(folder), [*map(str, command)], options
        self.folder.mkdir(parents=True, exist_ok=True)
        self._log = self.folder / f"{type(self).__name__.lower()}-{secrets.token_hex(3)}.log"

    @property
    def log(self):
        return self._log.read_text()

    def start(self, wait=True):
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                self._command, stdout=log, stderr=log, start_new_session=True, **self._options
            )
        if wait:
            self.wait()
        return self

    def wait(self):
        wait_until(lambda: self.process.poll() is not None or self.is_ready())
        assert self.process.poll() is None, self.log

    def is_ready(self):
        raise NotImplementedError

    def stop(self, how=None):
        """Stop gracefully, and return the exit code."""
        self.process.send_signal(how or self.stop_signal)
        return self.process.wait(60)

    def kill(self):
        """kill -9 of the server and all its children."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.kill()


class Redis(Server):
    """It keeps nothing on disk, so a restart wipes it. `tls` is a certificate and its key."""

    def __init__(self, folder, tls=None):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
        if tls:
            tls_port = free_port()
            self.tls_url = f"rediss://127.0.0.1:{tls_port}/0"
            command += ["--tls-port", tls_port, "--tls-auth-clients", "no"]
            command += ["--tls-cert-file", tls[0], "--tls-key-file", tls[1]]
        super().__init__(folder, command, cwd=folder)

    def queued(self):
        """The number of messages that wait for a worker."""
        with self._connect() as client:
            return client.llen("lassoband.units")

    def is_ready(self):
        import redis

        with suppress(redis.ConnectionError), self._connect() as client:
            return client.ping()

    def _connect(self):
        import redis

        return redis.Redis.from_url(self.url, retry=None)


class Postgres(Server):
    """PostgreSQL refuses to run as root, so root runs it as nobody, in a folder of its own.

    It does not flush its files, which makes no difference to a crash of its processes.
    """

    stop_signal = signal.SIGINT

    def __init__(self):
        (folder, options), port = _unprivileged_folder(), free_port()
        create = [_postgres_program("initdb"), "-U", "test", "-A", "trust", "-N", "-E", "UTF8"]
        subprocess.run([*create, "data"], check=True, capture_output=True, **options)
        command = [_postgres_program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", port]
        super().__init__(folder, [*command, "-k", "", "-F"], **options)
        self._address = f"postgresql://test@127.0.0.1:{port}"

    def new_database(self):
        """The URL of an empty database. It is a schema, which costs far fewer files."""
        name = f"test_{secrets.token_hex(4)}"
        with self._connect() as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{self._address}/postgres?options=-csearch_path%3D{name}"

    def new_whole_database(self, encoding="UTF8", **defaults):
        """The URL of an empty database with this encoding and these default settings."""
        name = f"test_{secrets.token_hex(4)}"
        with self._connect() as connection:
            connection.execute(
                f"CREATE DATABASE {name} ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0"
            )
            for setting, value in defaults.items():
                connection.execute(f"ALTER DATABASE {name} SET {setting} = '{value}'")
        return f"{self._address}/{name}"

    def is_ready(self):
        import psycopg

        with suppress(psycopg.OperationalError), self._connect():
            return True

    def kill(self):
        """A crash: every backend exits at once, and the next start replays the log."""
        self.stop(signal.SIGQUIT)

    def __exit__(self, *_):
        super().__exit__()
        shutil.rmtree(self.folder)

    def _connect(self):
        import psycopg

        return psycopg.connect(f"{self._address}/postgres", autocommit=True)


class Proxy(Server):
    """A server that is ready once it listens on `port`."""

    def is_ready(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def __exit__(self, *_):
        super().__exit__()
        shutil.rmtree(self.folder)


class PgBouncer(Proxy):
    """Two sessions on the database at `url`, which its clients get for one transaction each."""

    def __init__(self, url):
        (folder, options), self.port, target = _unprivileged_folder(), free_port(), urlsplit(url)
        self.url = f"postgresql://test@127.0.0.1:{self.port}/pooled"
        (folder / "pgbouncer.ini").write_text(
            "[databases]\n"
            f"pooled = host=127.0.0.1 port={target.port} dbname={target.path[1:]} user=test\n"
            "[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n"
        )
        super().__init__(folder, [_program("pgbouncer"), "pgbouncer.ini"], **options)


class Nginx(Proxy):
    """nginx with this `location` block."""

    def __init__(self, location):
        (folder, options), self.port = _unprivileged_folder(), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        (folder / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; events {} http { access_log off; "
            + "".join(f"{kind}_temp_path {kind}; " for kind in kinds)
            + f"server {{ listen 127.0.0.1:{self.port};\n{location}\n}} }}"
        )
        command = [_program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "error.log"]
        super().__init__(folder, command, **options)


class Node(Server):
    """A lassoband command. Keywords are settings: `api_keys="k"` sets LASSOBAND_API_KEYS."""

    def __init__(self, folder, arguments, **settings):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("LASSOBAND_")}
        settings = {"data_dir": Path(folder) / "data", **settings}
        own = {f"LASSOBAND_{name.upper()}": str(value) for name, value in settings.items()}
        command = [sys.executable, "-m", "lassoband_service.cli", *arguments]
        super().__init__(folder, command, env=inherited | own)

    def run(self, *arguments):
        """Run another lassoband command to its end, with this node's settings."""
        command = [sys.executable, "-m", "lassoband_service.cli", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, **self._options)

    def events(self, message):
        """The log's entries with this message."""
        lines = (line for line in self.log.splitlines(keepends=True) if line.endswith("}\n"))
        return [entry for entry in map(json.loads, lines) if entry["message"] == message]

    def workers(self):
        """The living worker processes, with any spares last."""
        children = {child.pid: child for child in psutil.Process(self.process.pid).children()}
        started = self.events("worker started")
        started.sort(key=lambda entry: entry["role"] in ("spare", "standby"))
        pids = [entry["worker_pid"] for entry in started]
        return [children[pid] for pid in pids if pid in children]

    def wait_for_workers(self):
        """Wait until every worker has loaded the kernels, as a timing needs."""

        def all_ready():
            ready = {entry["pid"] for entry in self.events("worker ready")}
            return (workers := self.workers()) and all(worker.pid in ready for worker in workers)

        wait_until(all_ready, 600)


class Service(Node):
    """`lassoband serve`. It keeps its port and its data when it is started again."""

    def __init__(self, folder, workers=1, **settings):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.client = httpx.Client(base_url=self.url, timeout=300, trust_env=False)
        super().__init__(folder, ["serve", "--port", port, "--workers", workers], **settings)

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.client.get("/healthz").is_success

    def __exit__(self, *_):
        self.client.close()
        super().__exit__()


class Worker(Node):
    """`lassoband worker`."""

    def __init__(self, folder, concurrency=1, **settings):
        super().__init__(folder, ["worker", "--concurrency", concurrency], **settings)

    def is_ready(self):
        return self.workers()


def _postgres_program(name):
    debian = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return shutil.which(name) or (debian[-1] if debian else None)


def _program(name):
    return shutil.which(name) or shutil.which(name, path="/usr/sbin")


def _unprivileged_folder():
    """A new folder, and the options that run a server in it, as nobody if we are root."""
    folder = Path(tempfile.mkdtemp(prefix="lassoband-server-"))
    if os.geteuid() != 0:
        return folder, {"cwd": folder}
    shutil.chown(folder, "nobody")
    return folder, {"cwd": folder, "user": "nobody"}


def require(*programs):
    give_up_without([name for name in programs if not _program(name)])


def _require_cluster():
    give_up_without(cluster_lacks())


def give_up_without(missing):
    if missing:
        give_up = pytest.fail if os.environ.get("LASSOBAND_REQUIRE_SERVERS") == "1" else pytest.skip
        give_up(f"This is not tested without {', '.join(missing)}.")


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    """One service with two workers and no keys, shared by all tests."""
    with Service(tmp_path_factory.mktemp("service"), workers=2) as running:
        yield running


@pytest.fixture
def start():
    """`start(server)` starts a server, and kills it when the test ends."""
    with ExitStack() as servers:
        yield servers.enter_context


@pytest.fixture
def redis_server(tmp_path):
    _require_cluster()
    with Redis(tmp_path) as running:
        yield running


@pytest.fixture(scope="session")
def postgres_server():
    _require_cluster()
    with Postgres() as running:
        yield running


@pytest.fixture
def cluster(redis_server, postgres_server):
    """The settings that put a Service or a Worker in cluster mode, on an empty database."""
    return {"broker_url": redis_server.url, "database_url": postgres_server.new_database()}
