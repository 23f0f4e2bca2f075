"""The certificate that the gateway serves, and where it may listen."""

import socket
import ssl
from dataclasses import dataclass
from datetime import datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID

from gateway.errors import CannotStart
from gateway.services.folder import DataFolder
from gateway.staff.settings import StaffSettings

CERTIFICATE_FILE = "tls.crt"
KEY_FILE = "tls.key"
# The longest that Apple's systems accept.
LIFE = timedelta(days=825)
NOTICE = timedelta(days=30)


@dataclass(frozen=True)
class Tls:
    context: ssl.SSLContext
    certificate: x509.Certificate

    @property
    def pem(self) -> str:
        return self.certificate.public_bytes(serialization.Encoding.PEM).decode()


def check_exposure(settings: StaffSettings, address: str, *, demo: bool) -> None:
    """`address` is a number, so that no spelling of a name can pass for loopback."""
    if ip_address(address).is_loopback:
        return
    if demo:
        raise CannotStart(
            f"A demo's tokens need no sign-in, so it does not serve on {address}. Use --host 127.0.0.1."
        )
    if not (settings.tls_cert_file or settings.tls_self_signed or settings.trusted_proxies):
        raise CannotStart(
            f"Serving on {address} needs TLS. Set PEHRA_TLS_CERT_FILE and PEHRA_TLS_KEY_FILE, or "
            "PEHRA_TLS_SELF_SIGNED=true, or name the proxy that ends TLS in PEHRA_TRUSTED_PROXIES."
        )


def open_tls(settings: StaffSettings, folder: DataFolder, host: str, now: datetime) -> Tls | None:
    if settings.tls_cert_file and settings.tls_key_file:
        return _load(settings.tls_cert_file, settings.tls_key_file)
    if settings.tls_cert_file or settings.tls_key_file:
        raise CannotStart("Set both PEHRA_TLS_CERT_FILE and PEHRA_TLS_KEY_FILE, or neither.")
    if not settings.tls_self_signed:
        return None
    files = folder.path / CERTIFICATE_FILE, folder.path / KEY_FILE
    names = list(map(_named, settings.tls_names))
    if not files[0].exists() or not _still_fits(_load(*files).certificate, names, now):
        # A container's name changes at each start, so these alone are no reason for a new certificate.
        usual = map(
            _named, filter(str.isascii, ("localhost", "127.0.0.1", "::1", host, socket.gethostname()))
        )
        _make_pair(folder, list(dict.fromkeys([*usual, *names])), now)
    return _load(*files)


def _load(certificate_file: Path, key_file: Path) -> Tls:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    try:
        # Without a password, OpenSSL would wait at the terminal for one.
        context.load_cert_chain(certificate_file, key_file, password="")
        return Tls(context, x509.load_pem_x509_certificate(certificate_file.read_bytes()))
    except (OSError, ValueError) as error:
        raise CannotStart(
            f"Cannot serve TLS with {certificate_file} and {key_file} ({type(error).__name__}). "
            "They should be a PEM certificate chain and its own key, with no passphrase."
        ) from None


def _named(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def _still_fits(certificate: x509.Certificate, names: list[x509.GeneralName], now: datetime) -> bool:
    covered = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    return now + NOTICE < certificate.not_valid_after_utc and set(names) <= set(covered)


def _make_pair(folder: DataFolder, names: list[x509.GeneralName], now: datetime) -> None:
    key, begins = ec.generate_private_key(ec.SECP256R1()), now - timedelta(hours=1)
    pehra = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "Pehra")])
    certificate = (
        x509.CertificateBuilder(
            pehra, pehra, key.public_key(), x509.random_serial_number(), begins, begins + LIFE
        )
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        # Trusting it must not mean trusting whatever its key signs.
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    # A crash half-way then leaves no certificate, and not one with another's key.
    (folder.path / CERTIFICATE_FILE).unlink(missing_ok=True)
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    folder.write_private(KEY_FILE, private.decode())
    folder.write_private(CERTIFICATE_FILE, certificate.public_bytes(pem).decode())
