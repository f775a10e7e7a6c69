"""atheris over each parser in targets.py, in a process of its own, under a memory cap and a time limit."""

import io
import multiprocessing
import os
import re
import sys
import tempfile
from contextlib import redirect_stderr
from pathlib import Path

import atheris
import click

with redirect_stderr(io.StringIO()), atheris.instrument_imports(include=["core", "claudestep", "learnings"]):
    from tests.fuzz.targets import TARGETS

LIMITS = ["-rss_limit_mb=1024", "-timeout=30", "-max_len=4096"]
WORDS = [
    *("null", "true", "NaN", "-1", "1e999", "9" * 25, "[]", "{}", r"\\u0000", r"\\ud800", r"\xef\xbb\xbf"),
    *(
        r"\x0d\x0a",
        r"\x0a  - ",
        r"\x0a---\x0a",
        "!!binary ",
        "&a ",
        "*a",
        "? ",
        "```",
        "<!--",
        r"\xc2\xb2",
        r"\\UFFFFFFFF",
    ),
]


def run_libfuzzer(parse, options, log):
    """It ends the process, and writes straight to its descriptors."""
    with log.open("w") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    atheris.Setup([sys.argv[0], *options], parse)
    atheris.Fuzz()


def fuzz(name, folder, options):
    """Says whether the parser survived. If not, the input is left in `folder`."""
    (parse, seeds), corpus, words, log = (
        TARGETS[name],
        folder / name,
        folder / "words",
        folder / f"{name}.log",
    )
    corpus.mkdir()
    words.write_text("".join(f'"{word}"\n' for word in WORDS))
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    options = [f"-artifact_prefix={corpus}-", f"-dict={words}", *LIMITS, *options, str(corpus)]
    child = multiprocessing.get_context("fork").Process(target=run_libfuzzer, args=(parse, options, log))
    child.start()
    child.join()
    said = log.read_text(errors="replace")
    verdict = f"FAILED\n{said[-2500:]}" if child.exitcode else re.findall(r"Done (\d+ runs)", said)[-1]
    click.echo(f"{name}: {verdict}")
    return not child.exitcode


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(TARGETS)))
@click.option("--runs", default=5000, show_default=True, help="Inputs for each parser.")
@click.option("--seed", default=1, show_default=True)
def main(names, runs, seed):
    folder = Path(tempfile.mkdtemp(prefix="signbook-fuzz-"))
    survived = [fuzz(name, folder, [f"-runs={runs}", f"-seed={seed}"]) for name in names or TARGETS]
    sys.exit(0 if all(survived) else f"The inputs that failed are in {folder}")


main()
