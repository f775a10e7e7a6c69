"""Short checksums, to tell whether two texts are the same without keeping them."""

import hashlib


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]
