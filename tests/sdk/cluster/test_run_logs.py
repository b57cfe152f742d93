from seedpod.cluster.run_logs import shown_line
from seedpod_operator.builders import names

PACK = {"metadata": {"name": "p", "annotations": {names.PACK: '["seed1", "seed10"]'}}}
LOG = ["[seed1] one", "[seed10] [ten]", "error: about the pod"]


def test_a_packs_log_is_shown_whole_or_for_one_run():
    def shown(run):
        return [part for line in LOG for part in shown_line(PACK, line, run)]

    assert shown(None) == LOG
    assert shown("seed1") == ["one", "error: about the pod"]
    assert shown("seed10") == ["[ten]", "error: about the pod"]
