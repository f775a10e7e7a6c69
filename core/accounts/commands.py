import click

from core.accounts import encryption
from core.accounts.actors import COMMAND_LINE
from core.terminal import say
from core.text.wording import count


@click.command()
def rotate_key() -> None:
    """Encrypt stored credentials with a new key.

    The data folder's key is replaced for you. If you set SIGNBOOK_ENCRYPTION_KEY instead, make it
    NEW,OLD in every process, run this command, then drop OLD.
    """
    say(f"Encrypted {count(encryption.rotate_key(by=COMMAND_LINE), 'credential')} with the newest key.")
