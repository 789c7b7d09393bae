import socket
import subprocess
import sys

from tests.processes import gateway_process, loopback_environment


def failure(*arguments):
    command = [sys.executable, "-m", "gateway", "serve", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, env=loopback_environment(), timeout=60)
    assert done.returncode == 2
    return done.stderr


def test_it_prints_the_base_urls_to_paste():
    with gateway_process() as gateway:
        gateway.wait_until(lambda: "/_callgate/" in gateway.stdout, "print its addresses")
        words = gateway.stdout.split()
    for path in ("/openai/v1", "/anthropic", "/gemini", "/openrouter/v1", "/ollama/v1"):
        assert gateway.url + path in words


def test_a_port_in_use_is_one_sentence():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert (
            failure("--port", str(port))
            == f"callgate: cannot listen on 127.0.0.1:{port}: address already in use\n"
        )


def test_a_missing_file_is_one_sentence():
    assert (
        failure("--config", "absent.toml") == "callgate: cannot read absent.toml: No such file or directory\n"
    )
