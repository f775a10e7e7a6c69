import pytest

from learnings.recorder.fingerprint.digest import fingerprint, mask_again
from learnings.recorder.fingerprint.tool_errors import PROTOCOL_ERRORS

TOO_LARGE = "File content (31000 tokens) exceeds maximum allowed tokens (25000). Please use offset and limit."


@pytest.mark.parametrize(
    ("error", "given"),
    [
        ("File does not exist.", {"file": "lib/cart.rb"}),
        (
            "<tool_use_error>File does not exist. Did you mean cart.rake?</tool_use_error>",
            {"command": "lib/cart.rb"},
        ),
        ("Path does not exist: lib/cart.rb. Note: your current working directory is /app.", {}),
        ("Exit code 1\ncat: ./lib/cart.rb: No such file or directory", {"command": "cat ./lib/cart.rb"}),
        ("ls: cannot access 'lib/cart.rb': No such file or directory", {}),
        ("sed: can't read lib/cart.rb: No such file or directory", {}),
        ("head: cannot open 'lib/cart.rb' for reading: No such file or directory", {}),
        ("wc: lib/cart.rb: open: No such file or directory", {}),
        ("rg: lib/cart.rb: No such file or directory (os error 2)", {}),
        ("File does not exist.", {"file": "lib\\cart.rb"}),
    ],
)
def test_one_missing_file_is_one_cause_whichever_tool_looked(error, given):
    assert fingerprint(error, **given).masked == "File does not exist: lib/cart.rb"


@pytest.mark.parametrize("error", ["File does not exist.", TOO_LARGE])
def test_two_files_are_two_causes_and_no_file_is_none(error):
    assert fingerprint(error, file="a/index.ts").digest != fingerprint(error, file="b/index.ts").digest
    assert fingerprint(error).vague
    assert fingerprint(error, file="…").vague


def test_a_path_loses_what_differs_between_machines_and_runs():
    one, other = "/home/ann/app/out/9f3c2ab1.log", "C:\\work\\out\\77aa01bc.log"
    assert fingerprint(TOO_LARGE, file=one).digest == fingerprint(TOO_LARGE, file=other).digest


@pytest.mark.parametrize(
    "rule", ["F401", "F841", "lint/style/noVar", "@typescript-eslint/no-var", "Style/For"]
)
def test_a_red_check_is_titled_by_its_rule(rule):
    title = f"The code breaks the linter's rule {rule}"
    assert fingerprint(f"Error: {title}", command="make lint").masked == title


@pytest.mark.parametrize(
    "error",
    [
        "File does not exist.",
        TOO_LARGE,
        "Error: The code breaks the linter's rule a/b",
        "spawn /x/claude ENOENT",
    ],
)
@pytest.mark.parametrize("file", ["", "lib/cart.rb", "/tmp/9f3c2ab1.log"])
def test_a_title_masked_again_stays(error, file):
    masked = fingerprint(error, file=file).masked
    assert mask_again(masked) == masked


@pytest.mark.parametrize(
    ("error", "is_protocol"),
    [
        ("File has not been read yet. Read it first before writing to it.", True),
        ("String to replace not found in file.", True),
        ("Found 3 matches of the string to replace, but replace_all is false.", True),
        ("File has been modified since read, either by the user or by a linter.", True),
        ("InputValidationError: Read failed due to the following issue:\nThe parameter is wrong", True),
        ("ENOENT: no such file or directory, posix_spawn '/opt/claude-code/2.1/claude'", True),
        ("ENOENT: no such file or directory, posix_spawn '/usr/bin/ffmpeg'", False),
        ("File does not exist.", False),
    ],
)
def test_protocol_errors(error, is_protocol):
    assert fingerprint(error).masked.startswith(PROTOCOL_ERRORS) is is_protocol
