"""The SSH key that signs Signbook's commits."""

import base64

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat, load_ssh_private_key

from core.errors import Refused


def public_half(private_key: str) -> str:
    """The line that a host asks for, such as `ssh-ed25519 AAAA…`."""
    try:
        key = load_ssh_private_key(private_key.encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm) as error:
        raise Refused(
            "This is not an OpenSSH private key without a passphrase. "
            "Make one with: ssh-keygen -t ed25519 -N '' -f signbook_key"
        ) from error
    return key.public_key().public_bytes(Encoding.OpenSSH, PublicFormat.OpenSSH).decode()


def is_signed_with(commit_headers: str, public_key: str) -> bool:
    """Whether the commit's SSH signature carries this public key. It does not verify the signature."""
    armoured = commit_headers.partition("BEGIN SSH SIGNATURE-----")[2].partition("-----END")[0]
    return base64.b64decode(public_key.split()[1]) in base64.b64decode(armoured)
