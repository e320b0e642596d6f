"""Starts Retrial and its peers on loopback, and loads them with wrk."""

import json
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import ContextManager

BENCH_DIRECTORY = Path(__file__).resolve().parent
RETRIAL = Path(os.environ.get("RETRIAL", BENCH_DIRECTORY.parent / "build/retrial")).resolve()
CLIENT_CORE, SERVER_CORE = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
ERROR_BODY = '{"error":{"type":"rate_limit_error","message":"Too many requests."}}'
THROTTLE_SCRIPT = "script: [{status: 429, retry_after: 7s, times: forever}]"

NGINX_CONFIG = """daemon off; master_process off; pid nginx.pid;
events { worker_connections 1000; }
http {
  access_log access.log;
  client_max_body_size 0;
  keepalive_requests 1000000000;
  client_body_temp_path temp; proxy_temp_path temp;
  fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
  default_type application/json;
  ssl_protocols TLSv1.3;
  upstream backend {
    server 127.0.0.1:@UPSTREAM_PORT@; keepalive 128; keepalive_requests 1000000000;
  }
  server { listen 127.0.0.1:@PORT@ @TLS@; @SERVER_BLOCK@ }
}
"""
NGINX_MOCK = f"add_header Retry-After 7 always; return 429 '{ERROR_BODY}';"
NGINX_PROXY = """location / {
  proxy_pass http://backend; proxy_http_version 1.1; proxy_set_header Connection "";
  proxy_buffering off; proxy_request_buffering off; proxy_buffer_size 64k;
  client_body_buffer_size 64k; proxy_busy_buffers_size 64k; proxy_buffers 4 64k;
}"""
HAPROXY_CONFIG = """global
  nbthread 1
  maxconn 1000
  log stdout format raw local0
defaults
  mode http
  log global
  option httplog
  timeout connect 10s
  timeout client 1m
  timeout server 1m
listen bench
  bind 127.0.0.1:@PORT@
"""


@dataclass
class Server:
    process: subprocess.Popen[bytes]
    port: int
    directory: Path
    started_at: float

    def get_cpu_seconds(self) -> float:
        """Returns user plus system time, with nanosecond resolution."""
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in threads) / 1e9

    def get_memory_mb(self, field: str = "VmRSS") -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split(field + ":")[1].split()[0]) * 1024 / 1e6

    def connect(self) -> socket.socket:
        """Connects, retrying until the server listens."""
        while self.process.poll() is None:
            try:
                return socket.create_connection(("127.0.0.1", self.port))
            except ConnectionRefusedError:
                time.sleep(0.0002 + (time.perf_counter() - self.started_at) / 50)
        log = (self.directory / "log").read_text()
        raise RuntimeError(f"{self.process.args!r} exited before listening:\n{log}")


@contextmanager
def start_server(
    argv: Sequence[str], files: dict[str, str], core: int = SERVER_CORE
) -> Iterator[Server]:
    """Runs a server on one core, in a temporary directory. @PORT@ expands to a free port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    program = shutil.which(argv[0], path=os.environ["PATH"] + ":/usr/sbin") or argv[0]
    command = [program] + [argument.replace("@PORT@", str(port)) for argument in argv[1:]]
    with tempfile.TemporaryDirectory() as directory_name:
        directory = Path(directory_name)
        for file, text in files.items():
            (directory / file).parent.mkdir(exist_ok=True)
            (directory / file).write_text(text.replace("@PORT@", str(port)))
        os.sched_setaffinity(0, {core})
        with (directory / "log").open("ab") as log:
            started_at = time.perf_counter()
            process = subprocess.Popen(command, cwd=directory, stdout=log, stderr=log)
        os.sched_setaffinity(0, {CLIENT_CORE})
        try:
            server = Server(process, port, directory, started_at)
            server.connect().close()
            yield server
        finally:
            process.kill()
            process.wait()


def start_retrial(
    rules: Sequence[str] = (),
    upstream_port: int = 0,
    core: int = SERVER_CORE,
    binary: Path = RETRIAL,
) -> ContextManager[Server]:
    argv = [str(binary), "serve", "--port", "@PORT@", "--out", "out"]
    argv += ["--upstream", f"http://127.0.0.1:{upstream_port}"] if upstream_port else []
    argv += ["scenario.yaml"] if rules else []
    scenario = "rules:\n" + "".join(f"  - {{{rule}}}\n" for rule in rules)
    return start_server(argv, {"scenario.yaml": scenario}, core)


def start_nginx(
    server_block: str,
    upstream_port: int = 1,
    tls: bool = False,
    core: int = SERVER_CORE,
    files: dict[str, str] | None = None,
) -> ContextManager[Server]:
    files = dict(files or {})
    if tls:
        # The key type that Retrial generates.
        argv = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                "-nodes", "-subj", "/CN=b", "-keyout", "-"]
        files["server.pem"] = subprocess.run(argv, capture_output=True, text=True).stdout
        server_block += " ssl_certificate server.pem; ssl_certificate_key server.pem;"
        server_block += " ssl_session_tickets off;"
    config = NGINX_CONFIG.replace("@SERVER_BLOCK@", server_block)
    config = config.replace("@TLS@", "ssl" if tls else "")
    files["nginx.conf"] = config.replace("@UPSTREAM_PORT@", str(upstream_port))
    return start_server(["nginx", "-p", ".", "-c", "nginx.conf", "-e", "stderr"], files, core)


def start_haproxy(upstream_port: int = 0) -> ContextManager[Server]:
    line = f"server backend 127.0.0.1:{upstream_port}"
    if not upstream_port:
        line = "http-request return status 429 content-type application/json"
        line += f" string '{ERROR_BODY}' hdr Retry-After 7"
    return start_server(["haproxy", "-f", "config"], {"config": f"{HAPROXY_CONFIG}  {line}\n"})


def start_wiremock(path: str) -> ContextManager[Server]:
    jar = next((BENCH_DIRECTORY / "node_modules/wiremock").rglob("*.jar"))
    response = {"status": 429, "headers": {"Retry-After": "7"}, "body": ERROR_BODY}
    mapping = {"request": {"method": "POST", "url": path}, "response": response}
    argv = ["java", "-jar", str(jar), "--port", "@PORT@", "--bind-address", "127.0.0.1"]
    argv += ["--max-request-journal-entries", "1000", "--disable-request-logging"]
    return start_server(argv, {"mappings/throttle.json": json.dumps(mapping)})


def start_aimock() -> ContextManager[Server]:
    program = BENCH_DIRECTORY / "node_modules/@copilotkit/aimock/dist/cli.js"
    fixture = {"match": {}, "response": {**json.loads(ERROR_BODY), "status": 429}}
    argv = ["node", str(program), "--port", "@PORT@", "--fixtures", "fixtures.json"]
    argv += ["--host", "127.0.0.1", "--log-level", "silent"]
    return start_server(argv, {"fixtures.json": json.dumps({"fixtures": [fixture]})})


@dataclass
class Load:
    path: str
    bodies: Sequence[str]
    expects_errors: bool = False
    """If true, every response must have an error status. If false, none may."""
    connections: int = 64
    tls: bool = False
    keep_alive: bool = True
    think_time_ms: int = 0
    headers: Sequence[str] = ()


@dataclass
class LoadResult:
    request_count: int
    rate: float
    cpu_us: float


def run_load(server: Server, load: Load, seconds: int) -> LoadResult:
    with tempfile.NamedTemporaryFile("w") as bodies:
        print(*load.bodies, sep="\n", file=bodies, flush=True)
        argv = ["wrk", "-t1", f"-c{load.connections}", f"-d{seconds}", "--timeout", "30"]
        argv += ["-s", str(BENCH_DIRECTORY / "load.lua")]
        argv += [] if load.keep_alive else ["-H", "Connection: close"]
        argv += [argument for header in load.headers for argument in ("-H", header)]
        argv += [f"http{'s' * load.tls}://127.0.0.1:{server.port}{load.path}", bodies.name]
        argv += [str(load.think_time_ms)] if load.think_time_ms else []
        initial_cpu = server.get_cpu_seconds()
        output = subprocess.run(argv, capture_output=True, text=True, check=True).stdout
        cpu = server.get_cpu_seconds() - initial_cpu
    counts = json.loads(output.splitlines()[-1])
    request_count = counts["requests"]
    expected_errors = request_count if load.expects_errors else 0
    if counts["status_errors"] != expected_errors or counts["socket_errors"] > request_count / 100:
        raise RuntimeError(f"{server.process.args!r} returned unexpected responses:\n{output}")
    cpu_us = cpu * 1e6 / max(request_count, 1)
    return LoadResult(request_count, request_count / counts["seconds"], cpu_us)
