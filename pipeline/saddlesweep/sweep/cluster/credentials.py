"""One run's TLS key. A Dask scheduler runs the code of whoever connects, and nodes are shared."""

import ssl
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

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
    return _Security(require_encryption=True, **files)


class _Security(Security):
    def get_connection_args(self, role: str) -> dict[str, Any]:
        return _with_our_sockets(super().get_connection_args(role))

    def get_listen_args(self, role: str) -> dict[str, Any]:
        return _with_our_sockets(super().get_listen_args(role))


def _with_our_sockets(arguments: dict[str, Any]) -> dict[str, Any]:
    arguments["ssl_context"].sslsocket_class = _Socket
    return arguments


def _clearing_errors(method: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any, **options: Any) -> Any:
        try:
            return method(*arguments, **options)
        except (ssl.SSLWantReadError, ssl.SSLWantWriteError):
            raise
        except OSError:
            # Python has no call that empties OpenSSL's queue of errors, but this refusal does.
            with suppress(ssl.SSLError):
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers("none")
            raise

    return call


class _Socket(ssl.SSLSocket):
    """Its failure stays its own.

    With OpenSSL 3.4 or newer, as in conda, Python leaves a broken pipe in the thread's queue of
    errors, and then raises it on healthy connections too (CPython's issue 148594). One peer that
    hangs up would cut a scheduler off from its other workers.
    """

    do_handshake = _clearing_errors(ssl.SSLSocket.do_handshake)
    read = _clearing_errors(ssl.SSLSocket.read)
    send = _clearing_errors(ssl.SSLSocket.send)
