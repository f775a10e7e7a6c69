"""Files as people save them, decoded so that untouched text encodes back to the same bytes."""

import codecs
import re
from typing import NamedTuple

BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
STRAY_BYTE = re.compile("[\udc80-\udcff]")
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


class NotText(ValueError):
    pass


class Decoded(NamedTuple):
    text: str
    """Line ends are as in the file. Bytes that fit no character stand as lone surrogates: see `storable`."""
    encoding: str = "utf-8"
    bom: bytes = b""

    @property
    def newline(self) -> str:
        """The file's commonest line end."""
        pairs = self.text.count("\r\n")
        counts = {"\n": self.text.count("\n") - pairs, "\r\n": pairs, "\r": self.text.count("\r") - pairs}
        return max(counts, key=counts.__getitem__)

    def encode(self, text: str) -> bytes:
        """Raises UnicodeEncodeError if the file's encoding lacks a character of `text`."""
        return self.bom + text.encode(self.encoding, _error_handler(self.encoding))


def decode(data: bytes) -> Decoded:
    bom, encoding = next((mark for mark in BYTE_ORDER_MARKS if data.startswith(mark[0])), (b"", ""))
    body = data[len(bom) :]
    encoding = encoding or _guess_encoding(body)
    try:
        text = body.decode(encoding, _error_handler(encoding))
    except UnicodeDecodeError as error:
        raise NotText(f"The file starts as {encoding.upper()} but is cut off or damaged.") from error
    if text.count("\x00") * 20 > len(text):
        raise NotText("The file is binary, not text.")
    return Decoded(text, encoding, bom)


def storable(text: str) -> str:
    """Text that any database accepts: stray bytes are read as Windows-1252, NUL and half pairs replaced."""
    if not UNSTORABLE.search(text):
        return text
    text = STRAY_BYTE.sub(lambda byte: bytes([ord(byte[0]) - 0xDC00]).decode("cp1252", "replace"), text)
    return UNSTORABLE.sub("\ufffd", text)


def lines_of(text: str) -> list[str]:
    """Each with its line end. `splitlines` would also break at characters where editors and git do not."""
    return LINE.findall(text)


def _error_handler(encoding: str) -> str:
    return "surrogateescape" if encoding in ("utf-8", "cp1252") else "surrogatepass"


def _guess_encoding(body: bytes) -> str:
    start = body[:2000]
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if odd * 4 > len(start) and odd > even * 10:
        return "utf-16-le"
    if even * 4 > len(start) and even > odd * 10:
        return "utf-16-be"
    # One well-formed multi-byte character shows UTF-8, even with stray bytes pasted in elsewhere.
    return "utf-8" if body.isascii() or not body.decode("utf-8", "ignore").isascii() else "cp1252"
