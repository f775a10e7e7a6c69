from learnings.agents.client.failures.causes import CUES, WORDINGS


def test_every_wording_holds_a_cue_of_its_cause():
    for cause, wordings in WORDINGS.items():
        for wording in wordings:
            assert any(cue in wording for cue in CUES[cause]), wording
