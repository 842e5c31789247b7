"""Who may call: the holders of API keys, or without keys only this machine."""

import hashlib
import ipaddress
import re

from starlette.datastructures import Headers

from lassoband_service.errors import ForbiddenError, UnauthorizedError
from lassoband_workers.errors import SetupError
from lassoband_workers.settings import Settings

LOCAL_OWNER = "local"

_ENTRY = re.compile(r"(?:(?P<owner>[^:]*[^:\s])\s*:\s*)?(?P<key>[!-9;-~]+)")
_HOST = re.compile(r"(?:\[(?P<ipv6>[^]]+)\]|(?P<name>[^:]+))(?::\d+)?")


class Access:
    def __init__(self, settings: Settings) -> None:
        keys = settings.api_keys
        self._owners = None if keys is None else _owners_by_digest(keys.get_secret_value())

    @property
    def needs_keys(self) -> bool:
        return self._owners is not None

    def check_address(self, host: str) -> None:
        """Refuse to listen where strangers could call."""
        if not (self.needs_keys or _is_loopback(host)):
            raise SetupError(
                f"Anyone who can reach {host!r} could read and delete all data. Set "
                "LASSOBAND_API_KEYS, or listen on 127.0.0.1."
            )

    def check_site(self, headers: Headers) -> None:
        """Without keys, a browser on this machine must not act for another site."""
        if self.needs_keys:
            return
        host = headers.get("host", "").lower()
        parts = _HOST.fullmatch(host)
        if not (parts and _is_loopback(parts["ipv6"] or parts["name"])):
            raise ForbiddenError(
                "Host: without LASSOBAND_API_KEYS the service answers only as localhost, "
                "127.0.0.1 or [::1]."
            )
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            raise ForbiddenError(
                "Origin: without LASSOBAND_API_KEYS the service answers no page but its own."
            )

    def owner(self, headers: Headers) -> str:
        if self._owners is None:
            return LOCAL_OWNER
        scheme, _, key = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise UnauthorizedError("Send your API key in the header 'Authorization: Bearer KEY'.")
        if owner := self._owners.get(_digest(key.strip())):
            return owner
        raise UnauthorizedError("Authorization: the service has no such API key.")


def _owners_by_digest(entries: str) -> dict[bytes, str]:
    owners: dict[bytes, str] = {}
    for number, entry in enumerate(entries.strip().removesuffix(",").split(","), 1):
        if not (parts := _ENTRY.fullmatch(entry.strip())):
            raise SetupError(
                f"LASSOBAND_API_KEYS: entry {number} must be 'key' or 'owner:key', and a key "
                "is ASCII without spaces, commas or colons."
            )
        owner = parts["owner"] or _unnamed_owner(parts["key"])
        if owners.setdefault(_digest(parts["key"]), owner) != owner:
            raise SetupError(f"LASSOBAND_API_KEYS: entry {number} repeats another owner's key.")
    return owners


def _digest(key: str) -> bytes:
    """Keys are looked up by digest, so the time that a lookup takes tells nothing of them."""
    return hashlib.sha256(key.encode()).digest()


def _unnamed_owner(key: str) -> str:
    """The owner of a bare key. It is stored, so it must never change, nor give the key away."""
    derived = hashlib.pbkdf2_hmac("sha256", key.encode(), b"lassoband owner", 100_000, 16)
    return f"key:{derived.hex()}"


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
