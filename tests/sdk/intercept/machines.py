"""Machines that offer each seal, for a user who is not root, and mocks at addresses that are not loopback."""

import contextlib
import ctypes
import itertools
import os
import shutil
import ssl
import subprocess
import tempfile
from pathlib import Path

import pytest
import support
from support import BIN, SECRET

# The test's own Python may be in a folder that only its owner can read.
PYTHON = "/usr/bin/python3"
NOBODY = ["--reuid=65534", "--regid=65534", "--clear-groups"] if os.geteuid() == 0 else []
POWERLESS = ["--inh-caps=-all", "--ambient-caps=-all"]
UNPRIVILEGED = ["setpriv", *NOBODY, *POWERLESS]
# In a user namespace of the test's own, which allows no more of them.
FORBID = 'echo 0 >/proc/sys/user/max_user_namespaces && exec "$@"'
OWN_USERS = ["unshare", "--map-current-user", "--keep-caps", "sh", "-c", FORBID, "sh", "setpriv", *POWERLESS]
# One layer of Landlock forbids mounts, so a namespace can be made and not used, as on Ubuntu 24.04. With 16 layers
# there is no room for another.
LAYERS = """
import ctypes, os, sys
libc, block_devices = ctypes.CDLL(None), ctypes.c_uint64(1 << 11)
libc.prctl(38, 1, 0, 0, 0)
for _ in range(int(sys.argv[1])):
    libc.syscall(446, libc.syscall(444, ctypes.byref(block_devices), 8, 0), 0)
os.execvp(sys.argv[2], sys.argv[2:])"""
HAS_LANDLOCK = ctypes.CDLL(None).syscall(444, None, 0, 1) >= 4
OFFERING = {
    "namespace": UNPRIVILEGED,
    "landlock": [*UNPRIVILEGED, *OWN_USERS],
    "proxy": [*UNPRIVILEGED, *OWN_USERS, PYTHON, "-c", LAYERS, "16"],
}
FORBIDDING_MOUNTS = [*UNPRIVILEGED, PYTHON, "-c", LAYERS, "1"]
needs_landlock = pytest.mark.skipif(not HAS_LANDLOCK, reason="this kernel's Landlock knows no ports")
LANDLOCK = pytest.param("landlock", marks=needs_landlock)
SEALS = ["namespace", LANDLOCK, "proxy"]
IDLE = {"expect": [{"not_called": "send_email"}], "idle_passes": True}

_numbers = itertools.count(1)


def outside_address():
    """One that no other test has. The suite's own namespace takes all of 10/8."""
    return f"10.{os.environ.get('PYTEST_XDIST_WORKER', 'gw0')[2:]}.0.{next(_numbers)}"


class Machine:
    """Runs the command line in a folder that any user can use, with a file of hosts of its own."""

    def __init__(self, folder, program):
        self.folder, self.program = folder, program
        self.env = {"KEY": SECRET, "PYTHONPATH": "", "PYTHONPYCACHEPREFIX": "", "PATH": "/usr/bin:/bin:/usr/sbin:/sbin"}
        shutil.copy("/etc/hosts", folder / "hosts")

    def names(self, address, *hosts):
        with (self.folder / "hosts").open("a") as file:
            file.write(f"{address} {' '.join(hosts)}\n")

    def run(self, scenarios, *agent, seal="namespace", before=None, options=(), env=None):
        own_hosts = ["unshare", "--mount", "sh", "-c", 'mount --bind hosts /etc/hosts && exec "$@"', "sh"]
        program = [*own_hosts, *(OFFERING[seal] if before is None else before), self.program]
        env = {**self.env, **(env or {})}
        return support.run(self.folder, scenarios, *agent, options=options, env=env, program=program)

    @contextlib.contextmanager
    def secure_hosts(self, hosts, serve):
        """A mock on port 443 with a certificate that the user trusts. Gives what `serve` returned each time."""
        pem, key, address = self.folder / "mock.pem", self.folder / "mock.key", outside_address()
        names = ["-addext", "subjectAltName=" + ",".join(f"DNS:{host}" for host in hosts)]
        make = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", *names]
        leaf = ["-subj", "/CN=mock", "-addext", "basicConstraints=CA:FALSE"]
        subprocess.run([*make, *leaf, "-out", pem, "-keyout", key], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pem, key)
        self.names(address, *hosts)
        self.env["SSL_CERT_FILE"] = str(pem)

        def secured(connection):
            with context.wrap_socket(connection, server_side=True) as stream:
                return serve(stream)

        with support.listening(address, secured, 443) as (_, seen):
            yield seen


@contextlib.contextmanager
def folder_for_all():
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


@contextlib.contextmanager
def program_for_all():
    with folder_for_all() as folder:
        yield shutil.copy(BIN, folder)
