"""config/nginx.conf in a real nginx, with loopback addresses in the place of its own."""

import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from tests.processes import PATIENCE_SECONDS, free_port

NGINX = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
SHIPPED = Path(__file__).parents[2] / "config/nginx.conf"
AROUND = """
daemon off; master_process off; pid nginx.pid;
events { worker_connections 4096; }
http {
    client_body_temp_path body; proxy_temp_path proxy;
    fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
    access_log off;
    include callgate.conf;
}
"""


@contextmanager
def balancer(*replica_ports):
    """Yields the URL of nginx."""
    assert NGINX, "nginx is not installed: nginx-light will do."
    port = free_port()
    config = SHIPPED.read_text().replace("listen 8642", f"listen 127.0.0.1:{port}")
    for number, replica in enumerate(replica_ports, 1):
        config = config.replace(f"gateway-{number}:8642", f"127.0.0.1:{replica}")
    with tempfile.TemporaryDirectory() as name:
        Path(name, "callgate.conf").write_text(config)
        Path(name, "nginx.conf").write_text(AROUND)
        with subprocess.Popen([NGINX, "-p", name, "-c", f"{name}/nginx.conf", "-e", "stderr"]) as process:
            try:
                _await_listener(process, port)
                yield f"http://127.0.0.1:{port}"
            finally:
                process.kill()


def _await_listener(process, port):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        assert process.poll() is None and time.monotonic() < deadline, "nginx did not start"
        time.sleep(0.01)
