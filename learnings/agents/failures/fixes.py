"""Says in a sentence what fixed a failure."""

from learnings.agents.failures import excerpts
from learnings.agents.reports import FailureReport


def describe_fix(failure: FailureReport) -> str:
    """Markdown, or nothing if no retry was matched."""
    fix = failure.fix
    if fix is None:
        return ""
    between = ", ".join(map(_code, fix.between))
    if fix.how == "edited":
        return f"Edited {between}, and the call then worked."
    if fix.how == "prepared":
        return f"Ran {between}, and the call then worked."
    if fix.how == "repeated":
        is_edit = failure.tool in excerpts.EDITING_TOOLS
        return f"Changed {_code(fix.command)} at a second try." if is_edit else "The same call worked later."
    old, new = (_code(words.removesuffix(" &&")) for words in (fix.old, fix.new))
    change = (
        f"Replaced {old} with {new}"
        if fix.old and fix.new
        else f"Added {new}"
        if fix.new
        else f"Dropped {old}"
    )
    return f"{change}: {_code(fix.command)}" if failure.tool in excerpts.SHELL_TOOLS else f"{change}."


def _code(text: str) -> str:
    return "`" + " ".join(text.replace("`", "'").split()) + "`"
