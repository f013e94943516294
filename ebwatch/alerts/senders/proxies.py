"""Which proxy, if any, the environment names for a URL."""

from __future__ import annotations

import contextlib
import ipaddress
from collections.abc import Mapping
from urllib.parse import SplitResult, urlsplit


def proxy_for(target: SplitResult, environment: Mapping[str, str]) -> SplitResult | None:
    """Raises ValueError, without repeating the proxy's URL, which may hold a password."""

    def setting(name: str) -> str:
        return environment.get(name, environment.get(name.upper(), "")).strip()

    variable = f"{target.scheme}_proxy" if setting(f"{target.scheme}_proxy") else "all_proxy"
    proxy = setting(variable)
    if not proxy or any(_covers(entry, target) for entry in setting("no_proxy").lower().replace(",", " ").split()):
        return None
    with contextlib.suppress(ValueError):
        parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts
    raise ValueError(f"{variable} is not an HTTP proxy. Set it to http://HOST:PORT, or add the host to no_proxy")


def default_port(url: SplitResult) -> int:
    return 443 if url.scheme == "https" else 80


def _covers(entry: str, target: SplitResult) -> bool:
    host = target.hostname or ""
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    suffix = entry.lstrip("*.")
    port = target.port or default_port(target)
    return entry == "*" or any(f".{name}".endswith(f".{suffix}") for name in (host, f"{host}:{port}"))
