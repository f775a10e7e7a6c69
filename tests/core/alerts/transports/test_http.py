"""The rule alone: nothing here opens a connection."""

from ipaddress import ip_address, ip_network

import pytest

from core.alerts.transports.http import is_public, parse_url, require_allowed
from core.errors import Refused

PUBLIC, HTTPS, HTTP = "93.184.216.34", "https://hooks.example.com/a", "http://hooks.example.com/a"


def check(url, addresses, allowed=()):
    require_allowed(parse_url(url), list(map(ip_address, addresses)), list(map(ip_network, allowed)))


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1"),
        *("192.0.0.170", "198.18.0.1", "224.0.0.1", "240.0.0.1", "255.255.255.255"),
        *("::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff02::1", "::10.0.0.1"),
        *("::ffff:10.0.0.1", "64:ff9b::10.0.0.1", "2002:a00:1::", "2001::1"),
    ],
)
def test_an_address_off_the_internet_is_private(address):
    assert not is_public(ip_address(address))


@pytest.mark.parametrize("address", [PUBLIC, "2606:2800:220:1::1", f"::ffff:{PUBLIC}", f"64:ff9b::{PUBLIC}"])
def test_an_address_on_the_internet_is_public(address):
    assert is_public(ip_address(address))


def test_one_private_address_among_public_ones_refuses_the_host():
    check(HTTPS, [PUBLIC])
    with pytest.raises(Refused, match=r"private address 10\.0\.0\.1.*SIGNBOOK_ALERT_PRIVATE_NETWORKS"):
        check(HTTPS, [PUBLIC, "10.0.0.1"])


def test_the_setting_allows_only_the_networks_that_it_names():
    check(HTTP, ["10.1.0.5", "::ffff:10.1.0.6"], ["10.1.0.0/16"])
    with pytest.raises(Refused, match="private address"):
        check(HTTP, ["10.2.0.5"], ["10.1.0.0/16"])


def test_plain_http_does_not_cross_the_internet():
    with pytest.raises(Refused, match="must start with https"):
        check(HTTP, [PUBLIC])


@pytest.mark.parametrize(
    "url",
    [
        "hunter2",
        "file:///hunter2",
        "https:///hunter2",
        "https://a:hunter2@b/",
        "https://a:99999/hunter2",
        "https://[/hunter2",
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(Refused) as refusal:
        parse_url(url)
    assert "hunter2" not in str(refusal.value)
