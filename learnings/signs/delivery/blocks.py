"""Applies a change to the instruction files."""

from collections.abc import Callable

from learnings.signs.delivery.changes import Change, text_of
from learnings.signs.instructions.read import read_instructions
from learnings.signs.instructions.write import (
    InstructionsError,
    add_sign,
    find_block,
    find_same_title,
    remove_sign,
)

Read = Callable[[str], bytes | None]


def change_instructions(change: Change, read: Read) -> dict[str, bytes]:
    """The new content of each file that it touches. Raises InstructionsError rather than do half of it."""
    files: dict[str, bytes] = {}
    if (old := change.retired) and old.found_in and (data := read(old.found_in)) is not None:
        files[old.found_in] = remove_sign(data, text_of(old))
    if (path := change.withdrawn_from) and (data := read(path)):
        files[path] = remove_sign(data, text_of(change.sign))
    if change.restored and change.restored.block:
        path = change.restored.sign.found_in
        files[path] = add_sign(files.get(path, read(path)), change.restored.block)
    if block := change.block:
        path = change.sign.path
        data = files.get(path, read(path))
        present = read_instructions(data or b"")
        blocks = [*present.blocks, *present.lookalikes]
        if data and any(other.ref == block.ref for other in blocks):
            data = remove_sign(data, block)  # Wording from before it was approved again.
        elif (twin := find_same_title(blocks, block.title)) and twin.ref is not None:
            raise InstructionsError(
                f"{path} has another sign with this title ({twin.ref}). Retitle it, or merge the two."
            )
        elif old and old.found_in == path and find_block(blocks, block):
            raise InstructionsError(f"{path} has this title twice. Remove one copy, or retitle the new sign.")
        files[path] = add_sign(data, block)
    return files
