import pytest
from click.testing import CliRunner

from config.maintenance import backup, restore
from dashboard.check import check
from learnings.agents.client.hook.commands import hook
from learnings.agents.client.importer.command import import_transcripts


@pytest.mark.parametrize(
    ("command", "arguments"),
    [(import_transcripts, []), (check, []), (backup, []), (restore, []), (hook, ["install", "--project"])],
)
def test_an_empty_path_is_refused_and_never_means_the_current_folder(command, arguments):
    result = CliRunner().invoke(command, [*arguments, ""])
    assert result.exit_code == 2
    assert "The path is empty" in result.output
