"""What a merged duplicate gives to the sign that stays: its evidence, and its links to patterns."""

from learnings.signs.models import Sign


def survivors_of(duplicate: Sign) -> list[Sign]:
    """The sign that it was merged into, then the one that this was merged into, and so on."""
    chain = [duplicate]
    while (survivor := chain[-1].merged_into) and survivor not in chain:
        chain.append(survivor)
    return chain[1:]


def add_duplicate(duplicate: Sign, into: Sign) -> None:
    """Callers save the duplicate."""
    duplicate.merged_into = into
    for survivor in survivors_of(duplicate):
        survivor.evidence += duplicate.evidence
        survivor.save(update_fields=["evidence"])
        new = set(duplicate.patterns.all()) - set(survivor.patterns.all())
        survivor.patterns.add(*new)
        survivor.borrowed_patterns.add(*new)


def remove_duplicate(duplicate: Sign) -> None:
    """Undoes a merge, if there was one. A link stays if it is the survivor's own, or another duplicate's."""
    for survivor in survivors_of(duplicate):
        survivor.evidence = max(0, survivor.evidence - duplicate.evidence)
        survivor.save(update_fields=["evidence"])
        others = survivor.duplicates.exclude(pk=duplicate.pk)
        returned = list(survivor.borrowed_patterns.exclude(signs__in=others))
        survivor.patterns.remove(*returned)
        survivor.borrowed_patterns.remove(*returned)
    duplicate.merged_into = None
