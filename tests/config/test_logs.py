import json
import logging

from config.logs import JsonFormatter, PlainFormatter
from tests.learnings.signs.backlogs import SECRET


def test_a_request_is_one_json_line_with_its_route_and_not_its_path(api_as, caplog):
    caplog.set_level(logging.INFO, "signbook.request")
    api_as("agent").get("/repos/one-time-code")
    (record,) = (record for record in caplog.records if record.name == "signbook.request")
    line = JsonFormatter().format(record)
    facts = {"route": "/api/v1/repos/<name>", "status": 404, "actor": "token agent-token", "level": "info"}
    assert facts.items() <= json.loads(line).items()
    assert "one-time-code" not in line


def test_secrets_and_terminal_codes_reach_no_log(caplog):
    logging.getLogger("any").error("Saw %s\x1b[2J", SECRET, exc_info=ValueError(f"with\n{SECRET}"))
    as_json, plain = (formatter().format(caplog.records[0]) for formatter in (JsonFormatter, PlainFormatter))
    assert all(
        SECRET not in line and "\x1b" not in line and "ValueError" in line for line in (as_json, plain)
    )
    assert "\n" not in as_json
