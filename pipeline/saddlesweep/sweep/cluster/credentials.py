"""One run's TLS key. A Dask scheduler runs the code of whoever connects, and nodes are shared."""

from pathlib import Path

from distributed import Security

from saddlesweep.errors import SaddlesweepError

_KEY, _CERTIFICATE = "key.pem", "certificate.pem"


def create_credentials(private: Path) -> None:
    private.mkdir(mode=0o700)
    if private.stat().st_mode & 0o077:
        raise SaddlesweepError(
            f"{private.parent} is on a file system that cannot keep a key private"
        )
    fresh = Security.temporary()
    for name, text in [(_KEY, fresh.tls_client_key), (_CERTIFICATE, fresh.tls_ca_file)]:
        (private / name).touch(mode=0o600)
        (private / name).write_text(text)


def credentials(private: Path) -> Security:
    """From files: Dask would copy a key that is held in memory to a file that others can read."""
    key, certificate = str(private / _KEY), str(private / _CERTIFICATE)
    files = {"tls_ca_file": certificate}
    for role in ("client", "scheduler", "worker"):
        files |= {f"tls_{role}_key": key, f"tls_{role}_cert": certificate}
    return Security(require_encryption=True, **files)
