import json

ADD = ["records", "add", "--repo", "app", "--type", "test"]


def test_every_action_has_a_command(cli, agent):
    results = [cli(*ADD, "--story", f"7-{n}", "--log", "-", stdin="KeyError: 'id'\n") for n in (1, 2, 3)]
    assert "Cascade (pause_and_diagnose). 3 similar failures in epic 7" in results[2].stderr
    assert "3 similar failures" in cli("records", "cascades").stdout
    record_id = results[0].stdout.strip()
    cli("records", "resolve", "--repo", "app", record_id, "--action", "Used get", "--changed", "a.py")
    cli("records", "classify", "--repo", "app", record_id, "--pattern", "Keys", "--preventable")

    first, second, _ = cli.json("records", "list", "--repo", "app")
    assert (first["resolution"]["files_changed"], second["resolution"]) == (["a.py"], None)
    assert cli.json("records", "cascades") == []
    assert cli.json("records", "aggregate", "--repo", "app", "7")["unresolved"] == 0
    assert "Write a sign for “Keys”" in cli("records", "aggregate", "--repo", "app", "7").stdout
    assert "(logic)" in cli("patterns", "list", "--repo", "app").stdout
    assert record_id in cli("records", "list").stdout


def test_patterns_are_curated_by_command(cli, agent):
    one, other = agent.fail("KeyError: 'a'"), agent.fail("KeyError: 'b'")
    cli("patterns", "join", one.pattern_id, other.pattern_id)
    cli("patterns", "edit", one.pattern_id, "--name", "Keys", "--category", "logic")
    branch = cli("patterns", "split", one.pattern_id, other.record_id, "--name", "B").stdout.strip()
    cli("patterns", "mute", branch)
    assert [row["pattern"] for row in cli.json("patterns", "list", "--repo", "app")["patterns"]] == ["Keys"]


def test_export_merge_and_import(cli, agent, agent_in, tmp_path):
    agent.fail()
    agent_in("other")
    cli("patterns", "export", "--repo", "app", "-o", tmp_path / "a.json")
    cli("patterns", "merge", tmp_path / "a.json", tmp_path / "a.json", "-o", tmp_path / "all.json")
    said = [cli("patterns", "import", "--repo", "other", tmp_path / "all.json").stdout for _ in range(2)]
    assert said[0] == "Imported 1 pattern from app.\n"
    assert said[1].startswith("Nothing was new")


def test_bad_input_is_named(cli, agent):
    assert "context.story_id" in cli(*ADD, "--error", "x", "--story", "7" * 300, exits=1).refusal
    assert (
        "no record lr-1"
        in cli("records", "resolve", "--repo", "app", "lr-1", "--action", "x", exits=1).refusal
    )
    assert "threshold" in cli("records", "settings", "--repo", "app", "--threshold", "0", exits=1).refusal
    assert cli.json("records", "settings", "--repo", "app", "--publish")["publish"] is True


def test_check_tells_records_by_their_content(cli, tmp_path):
    file = tmp_path / "anything.txt"
    file.write_text(json.dumps({"learning_records": [{"failure_type": "test", "context": {"error": "Red"}}]}))
    report = cli.json("check", file)
    assert (report["format"], report["items"][0]["failure"]["type"]) == ("records", "test")
    file.write_text('{\n"record_id": "lr-2026-05-04-001",\n<<<<<<< HEAD\n')
    [problem] = cli.json("check", file, exits=1)["problems"]
    assert (problem["line"], "merge-conflict" in problem["message"]) == (3, True)


def test_a_key_replays_its_failure_and_refuses_another(cli, agent):
    add = [*ADD, "--key", "k", "--error"]
    first = cli(*add, "Timeout after 5 s").stdout
    assert cli(*add, "Timeout after 5 s").stdout == first
    for other in (["Timeout after 9 s"], ["Timeout after 5 s", "--story", "7-1"]):
        assert f"another failure, {first.strip()}" in cli(*add, *other, exits=1).refusal
