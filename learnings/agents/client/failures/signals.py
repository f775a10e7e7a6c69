"""A quick test for output that may hide a failure. The hook runs it often, so it imports nothing."""

ENDS = 2500
"""Characters looked at, at each end of the output."""
TROUBLE = (
    *("error", "fatal", "fail", "panic", "usage:", "not found", "no such", "denied", "no matches", "no rule"),
    *("unknown ", "unrecogni", " option", "cannot ", "could not", " issue", "format", "problem", "offense"),
)


def may_hide_failure(command: str, output: str) -> bool:
    if not has_several_steps(command):
        return False
    ends = ends_of(output).lower()
    return any(word in ends for word in TROUBLE)


def has_several_steps(command: str) -> bool:
    """Whether it may have steps whose exit codes are lost. Those before an `&&` lose none."""
    return "|" in command or ";" in command or "\n" in command


def ends_of(output: str) -> str:
    return output if len(output) <= 2 * ENDS else f"{output[:ENDS]}\n{output[-ENDS:]}"
