"""Files as people save them, decoded so that untouched text encodes back to the same bytes."""

import json
import re
from typing import NamedTuple

BYTE_ORDER_MARK = "\ufeff"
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

    @property
    def encoding_for_new_text(self) -> str:
        """A file with stray bytes is not UTF-8, and only ASCII is sure to be right in it."""
        return "ascii" if STRAY_BYTE.search(self.text) else self.encoding

    def encode(self, text: str) -> bytes:
        return self.bom + text.encode(self.encoding, "surrogateescape")


def decode(data: bytes) -> Decoded:
    """Reads UTF-8, UTF-16 or UTF-32. Windows-1252 is read as UTF-8 with stray bytes: see `storable`."""
    encoding = json.detect_encoding(data).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):  # These codecs would write back in this machine's byte order.
        encoding += "-le" if data[0] == 0xFF else "-be"
    try:
        text = data.decode(encoding, "surrogateescape" if encoding == "utf-8" else "strict")
    except UnicodeDecodeError as error:
        raise NotText(f"The file is binary, or is {encoding.upper()} that is cut off or damaged.") from error
    require_text(text)
    bom = BYTE_ORDER_MARK if text.startswith(BYTE_ORDER_MARK) else ""
    return Decoded(text.removeprefix(bom), encoding, bom.encode(encoding))


def text_of(data: bytes) -> str:
    """For a file that is only read."""
    return storable(decode(data).text)


def require_text(text: str) -> None:
    if text.count("\x00") * 20 > len(text):
        raise NotText("The file is binary, not text.")


def storable(text: str) -> str:
    """Text that any database accepts: stray bytes are read as Windows-1252, NUL and half pairs replaced."""
    if (text.isascii() and "\x00" not in text) or not UNSTORABLE.search(text):  # The first is far quicker.
        return text
    text = STRAY_BYTE.sub(lambda byte: bytes([ord(byte[0]) - 0xDC00]).decode("cp1252", "replace"), text)
    return UNSTORABLE.sub("\ufffd", text)


def lines_of(text: str) -> list[str]:
    """The lines, with their ends. `splitlines` would also break where editors and git do not."""
    return LINE.findall(text)
