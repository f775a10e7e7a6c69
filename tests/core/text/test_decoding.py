import pytest

from core.text.decoding import NotText, decode, storable, text_of

TEXT = "title: Café “menu”\r\nstatus: pending\r\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_every_encoding_reads_alike_and_writes_back_the_same_bytes(encoding):
    data = TEXT.encode(encoding)
    decoded = decode(data)
    assert text_of(data) == TEXT
    assert decoded.newline == "\r\n"
    assert decoded.encode(decoded.text) == data


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
def test_a_byte_order_is_kept(encoding):
    data = f"\ufeff{TEXT}".encode(encoding)
    assert decode(data).text == TEXT
    assert decode(data).encode(TEXT) == data


def test_a_windows_line_pasted_into_utf8_keeps_both():
    data = "naïve\n".encode() + "café\n".encode("cp1252")
    decoded = decode(data)
    assert storable(decoded.text) == "naïve\ncafé\n"
    assert decoded.encode(decoded.text) == data


@pytest.mark.parametrize(
    "data", [b"\x89PNG\x00\x00\x00\x00\x01", bytes(range(256)), "cut".encode("utf-16")[:-1]]
)
def test_what_is_not_text_is_refused(data):
    with pytest.raises(NotText):
        decode(data)
