"""A run's own Dask cluster: on loopback, and only for the holder of this run's TLS key."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from distributed import Client, Security

from saddlesweep.errors import SaddlesweepError

_KEY, _CERTIFICATE = "key.pem", "certificate.pem"


def credentials(private: Path) -> Security:
    """From files: Dask would copy a key that is held in memory to a file that others can read."""
    key, certificate = str(private / _KEY), str(private / _CERTIFICATE)
    files = {"tls_ca_file": certificate}
    for role in ("client", "scheduler", "worker"):
        files |= {f"tls_{role}_key": key, f"tls_{role}_cert": certificate}
    return Security(require_encryption=True, **files)


@contextmanager
def local_cluster(workers: int, dashboard_port: int) -> Iterator[tuple[Client, str]]:
    """A client, and the dashboard's address."""
    private = Path(tempfile.mkdtemp(prefix="saddlesweep-"))
    try:
        fresh = Security.temporary()
        for name, text in [(_KEY, fresh.tls_client_key), (_CERTIFICATE, fresh.tls_ca_file)]:
            (private / name).touch(mode=0o600)
            (private / name).write_text(text)
        # -P: a user's random.py in the working directory must not stand in for the library's.
        host = [sys.executable, "-P", "-m", "saddlesweep.sweep.cluster_host"]
        arguments = [str(private), str(workers), str(dashboard_port)]
        pipe = subprocess.PIPE
        with subprocess.Popen([*host, *arguments], stdin=pipe, stdout=pipe) as process:
            assert process.stdout
            line = process.stdout.readline()
            if not line:
                raise SaddlesweepError("the Dask cluster did not start; its error is above")
            addresses = json.loads(line)
            security = credentials(private)
            with Client(addresses["scheduler"], security=security, set_as_default=False) as client:
                yield client, addresses["dashboard"]
    finally:
        shutil.rmtree(private, ignore_errors=True)
