"""Where a webhook may lead. A team chooses its URL, and must not reach the operator's own network with it."""

from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx
from django.conf import settings

from core.errors import invalid
from core.text import bare

LONGEST_URL = 2000
LONGEST_HOST = 253
GLOBAL_UNICAST = ip_network("2000::/3")
NAT64 = ip_network("64:ff9b::/96")
# Azure's platform address. It is numbered as a public one, but only leads to the machine's own host.
AZURE_HOST = ip_address("168.63.129.16")
NOT_PUBLIC = "leads to a private or link-local address, which the operator has not allowed in WEBHOOK_ALLOWED_NETWORKS"
NOT_ENCRYPTED = "must start with https://, except in a network that the operator has listed in WEBHOOK_ALLOWED_NETWORKS"


def objection(address: str, *, encrypted: bool) -> str:
    """Why no connection may be made to this IP address. Empty if one may."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        ip = ip.ipv4_mapped or ip
    if any(ip in network for network in settings.CONFIG.webhook_networks):
        return ""
    return NOT_PUBLIC if not _is_public(ip) else "" if encrypted else NOT_ENCRYPTED


def _is_public(ip: IPv4Address | IPv6Address) -> bool:
    if isinstance(ip, IPv4Address):
        return ip.is_global and not ip.is_multicast and ip != AZURE_HOST
    if ip in NAT64:
        return _is_public(IPv4Address(ip.packed[-4:]))
    return ip.is_global and ip in GLOBAL_UNICAST and not ip.sixtofour


def parse_url(typed: str) -> httpx.URL:
    """Read a URL, and refuse what is wrong on its face. Where its name leads is checked at each connection."""
    text = bare(typed)
    try:
        url = httpx.URL(text).copy_with(fragment=None)
        host = url.raw_host.decode("ascii")
        well_formed = url.scheme in ("http", "https") and url.host and host.encode("idna") and "%" not in host
    except (httpx.InvalidURL, ValueError):
        well_formed = False
    if not well_formed or len(text.split()) > 1 or not (url.port is None or 0 < url.port < 2**16):
        raise invalid("url", "must be one whole URL, such as https://example.com/predmarket")
    if len(text) > LONGEST_URL or len(host) > LONGEST_HOST:
        raise invalid("url", f"must have at most {LONGEST_URL:,} characters, and {LONGEST_HOST} in its host")
    if url.userinfo:
        raise invalid("url", "must hold no user name or password; check the signature, or put a token in its path")
    encrypted = url.scheme == "https"
    problem = "" if encrypted or settings.CONFIG.webhook_networks else NOT_ENCRYPTED
    with suppress(ValueError):
        problem = objection("127.0.0.1" if host == "localhost" else host, encrypted=encrypted)
    if problem:
        raise invalid("url", problem)
    return url
