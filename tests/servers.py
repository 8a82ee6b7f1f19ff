"""A real sshd and a real authenticated `git http-backend`, on loopback."""

import base64
import os
import pwd
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support import free_port, needs


@contextmanager
def sshd(remote):
    """Yields the repository's URL, and the ssh command that can reach it."""
    program = needs(shutil.which("sshd", path="/usr/sbin:/usr/local/sbin:/usr/bin"), "needs sshd")
    needs(os.geteuid() or os.path.isdir("/run/sshd"), "as root, sshd needs the directory /run/sshd")
    needs(not pwd.getpwuid(os.geteuid()).pw_shell.endswith(("nologin", "false")), "needs an account that may log in")
    home, port = remote.home, free_port()
    for name in ("host", "client"):
        remote.spawn("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", home / name).check_returncode()
    settings = {
        "ListenAddress": f"127.0.0.1:{port}",
        "HostKey": home / "host",
        "AuthorizedKeysFile": home / "client.pub",
        "PidFile": "none",
        "StrictModes": "no",
        "UsePAM": "no",
        "PasswordAuthentication": "no",
        "PermitUserRC": "no",
        "SetEnv": f"HOME={home} PATH={remote.env['PATH']} GIT_CONFIG_NOSYSTEM=1",
    }
    (home / "sshd_config").write_text("".join(f"{key} {value}\n" for key, value in settings.items()))
    client = f"ssh -F /dev/null -i {home}/client -o IdentitiesOnly=yes -o BatchMode=yes"
    client += f" -o StrictHostKeyChecking=accept-new -o UserKnownHostsFile={home}/known_hosts"
    with subprocess.Popen([program, "-D", "-e", "-f", home / "sshd_config"], env=remote.env) as server:
        try:
            _await_port(port, server)
            yield f"ssh://{pwd.getpwuid(os.geteuid()).pw_name}@127.0.0.1:{port}{remote.path}", client
        finally:
            server.terminate()


def _await_port(port, server):
    for _ in range(200):
        assert server.poll() is None
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise TimeoutError


class _Backend(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers.get("Authorization") != "Basic " + base64.b64encode(self.server.login.encode()).decode():
            self.wfile.write(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="git"\r\nContent-Length: 0\r\n\r\n')
            return
        path, _, query = self.path.partition("?")
        cut = self.server.cut if path.endswith("git-receive-pack") and len(body) > 4 else None
        env = {
            "GIT_PROJECT_ROOT": str(self.server.remote.home),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "dev",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        given = body[: len(body) * 3 // 4] if cut == "request" else body
        answer = subprocess.run(
            ["git", "http-backend"], input=given, env=self.server.remote.env | env, capture_output=True
        )
        if not cut:
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + answer.stdout)

    do_POST = do_GET


@contextmanager
def http(remote, login):
    """Set the server's `cut` to "request" or "response" to drop a push's connection there."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Backend) as server:
        server.remote, server.login, server.cut = remote, login, None
        server.url = f"http://127.0.0.1:{server.server_port}/{remote.path.name}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
