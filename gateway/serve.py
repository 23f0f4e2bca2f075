"""`pehra up`: starts what is not given, serves until told to stop, and stops what it started."""

import asyncio
import gc
import json
import os
import resource
import signal
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import structlog
import uvicorn
from cryptography.hazmat.primitives.hashes import SHA256

from gateway.api.connection import Connection, entrances
from gateway.api.front import Front
from gateway.clock import Clock
from gateway.demo.practice import PracticeStage, keep_kinds_apart
from gateway.demo.stage import DemoStage
from gateway.demo.story import tell_story
from gateway.directory.vault import Vault, secret_kept_in
from gateway.errors import CannotStart
from gateway.footprint import limit_arenas, shed_start_up
from gateway.logs import LogSink
from gateway.operations.draining import Drain, Signals, notice_seconds, warm_up
from gateway.operations.journal_address import check_journal_settings, journal_url_for
from gateway.readiness import MissingLog
from gateway.rules.active_policy import Compiler
from gateway.services import stores
from gateway.services.folder import DataFolder
from gateway.services.programs import ensure_programs
from gateway.services.supervisor import Supervisor
from gateway.settings import Settings, revealed
from gateway.staff.files import GATEWAY_FILE
from gateway.staff.tls import NOTICE, Tls, check_exposure, open_tls
from gateway.wiring import Gateway, Surroundings, open_gateway

QUIET_START_SECONDS = 3.0
IDLE_CONNECTION_SECONDS = 75
SOCKET_MESSAGE_BYTES_MAX = 64 * 1024
DAY_SECONDS = 86_400

log = structlog.get_logger()


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are handled by `serve`, which also has child processes to stop."""
        yield


async def serve(
    settings: Settings, logs: LogSink, *, demo: bool, story: bool, practice: bool = False
) -> None:
    """`practice` makes a demo that starts empty."""
    limit_arenas()
    signals, started = Signals(), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, signals.hear)
    running = asyncio.create_task(
        _run(settings, logs, signals, started, demo=demo, story=story, practice=practice)
    )
    running.add_done_callback(lambda _: signals.stop.set())
    await signals.stop.wait()
    # Start-up can wait long for a store, and has no request to finish.
    if not started.is_set():
        running.cancel()
    with suppress(asyncio.CancelledError):
        await running


async def _run(
    settings: Settings,
    logs: LogSink,
    signals: Signals,
    started: asyncio.Event,
    *,
    demo: bool,
    story: bool,
    practice: bool,
) -> None:
    check_journal_settings(settings)
    _allow_many_connections()
    with DataFolder(settings.data_dir) as folder, _listen(settings, demo=demo) as listener:
        keep_kinds_apart(folder, practice=practice)
        if story or practice:
            logs.divert_to(folder.logs / "gateway.log")
        # Embedded ClickHouse passes each insert through a temporary file.
        os.environ["TMPDIR"] = tempfile.tempdir = str(folder.tmp)
        given_secret = settings.secret_key and settings.secret_key.get_secret_value()
        vault = Vault(given_secret or secret_kept_in(folder))
        tls = open_tls(settings, folder, settings.host, Clock().now())
        url = _url_of(listener, "https" if tls else "http")
        (folder.path / GATEWAY_FILE).unlink(missing_ok=True)
        stage = (PracticeStage if practice else DemoStage)(settings, folder, vault, url) if demo else None
        try:
            async with Supervisor(
                folder, lambda: stage.announce(supervisor.pids) if stage else None
            ) as supervisor:
                around = await _start_services(settings, folder, supervisor, vault, stage)
                async with open_gateway(settings, around) as gateway:
                    started.set()
                    whereabouts = {"url": url, "demo": demo and not practice, "certificate": tls and tls.pem}
                    folder.write_private(GATEWAY_FILE, json.dumps(whereabouts) + "\n")
                    if practice:
                        sys.stderr.write(f"Serving at {url}. `pehra status` lists what is still missing.\n")
                    gateway.background.spawn(
                        _announce_when_ready(gateway, url, supervisor, stage, story, tls)
                    )
                    await _serve_until(signals, gateway, listener, tls, notice_seconds(settings, demo=demo))
        finally:
            (folder.path / GATEWAY_FILE).unlink(missing_ok=True)
            if stage:
                stage.withdraw()


async def _start_services(
    settings: Settings, folder: DataFolder, supervisor: Supervisor, vault: Vault, stage: DemoStage | None
) -> Surroundings:
    programs = await asyncio.to_thread(ensure_programs, settings.cache_dir)
    runs_opa = settings.policy_engine == "server" and not settings.opa_url
    wanted = (
        (not settings.postgres_url, stores.postgres),
        (not settings.redis_url, stores.redis),
        (runs_opa, stores.opa),
    )
    starts = [supervisor.start(service(programs, folder)) for is_wanted, service in wanted if is_wanted]
    if stage:
        starts.append(stage.start_broker(supervisor))
    await asyncio.gather(*starts)
    return Surroundings(
        postgres_url=revealed(settings.postgres_url) or stores.postgres_url(folder),
        redis_url=revealed(settings.redis_url) or stores.redis_url(folder),
        clickhouse_url=journal_url_for(settings, folder),
        opa_url=stores.opa_url(folder) if runs_opa else revealed(settings.opa_url),
        addresses_of=(stage or settings).addresses_of,
        quote_gap_seconds=stage.quote_gap_seconds if stage else None,
        data_dir=folder.path,
        vault=vault,
        compiler=Compiler(programs / "opa", settings.cache_dir),
        token_of=stage.token_of if stage else None,
        seed=stage.seed if stage else None,
    )


async def _serve_until(
    signals: Signals, gateway: Gateway, listener: socket.socket, tls: Tls | None, notice: float
) -> None:
    config = uvicorn.Config(
        Front(gateway),
        http=Connection,
        # The connection loads the WebSocket library itself, when one is first asked for.
        ws="none",
        ws_max_size=SOCKET_MESSAGE_BYTES_MAX,
        ws_per_message_deflate=False,
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        # The front reads these itself, and only from named proxies.
        proxy_headers=False,
        backlog=4_096,
        timeout_keep_alive=IDLE_CONNECTION_SECONDS,
    )
    config.load()
    config.ssl = tls.context if tls else None
    server = _Server(config)
    _tune_interpreter()
    if notice:
        await warm_up(gateway)
    serving = asyncio.create_task(server.serve(entrances(listener)))
    serving.add_done_callback(lambda _: signals.stop.set())
    await signals.stop.wait()
    await Drain(gateway, server, serving, signals.hurry).run(notice)


async def _announce_when_ready(
    gateway: Gateway, url: str, supervisor: Supervisor, stage: DemoStage | None, story: bool, tls: Tls | None
) -> None:
    log.info("listening", url=url)
    if tls:
        gateway.background.every(DAY_SECONDS, lambda: _log_certificate(tls))
    gateway.background.every(5, MissingLog(gateway).log_changes)
    with suppress(TimeoutError):
        await asyncio.wait_for(gateway.health.until_ready(), QUIET_START_SECONDS)
    gateway.background.every(0.25, gateway.health.log_changes)
    await gateway.health.until_ready()
    shed_start_up()
    log.info("ready", url=url)
    if stage:
        stage.is_ready = True
        stage.announce(supervisor.pids)
        if story:
            await tell_story(stage, tls.pem if tls else None)


async def _log_certificate(tls: Tls) -> None:
    expires_at = tls.certificate.not_valid_after_utc
    if expires_at - Clock().now() < NOTICE:
        log.warning("tls_certificate_expiring", expires_at=expires_at)
    log.info("tls_certificate", sha256=tls.certificate.fingerprint(SHA256()).hex(), expires_at=expires_at)


def _listen(settings: Settings, *, demo: bool) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        # Looked up once, so that the address that is judged is the one that is bound.
        address = socket.getaddrinfo(settings.host or None, settings.port, family, flags=socket.AI_PASSIVE)[
            0
        ][4]
        check_exposure(settings, str(address[0]), demo=demo)
        return socket.create_server(address, family=family, backlog=4_096)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise CannotStart(
            f"Cannot listen on {settings.host}:{settings.port}: {cause}. Choose another --port."
        ) from None


def _url_of(listener: socket.socket, scheme: str) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)  # noqa: S104
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


def _allow_many_connections() -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 65_536) if hard > 0 else 65_536, hard))


def _tune_interpreter() -> None:
    # What start-up made lives for ever, and scanning it again and again would pause orders.
    gc.freeze()
    gc.set_threshold(20_000, 20, 50)
    # The journal's thread needs the interpreter several times for each insert.
    sys.setswitchinterval(0.0002)
