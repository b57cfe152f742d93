from seedpod_operator.ledger import config_maps
from seedpod_operator.ledger.log_encoding import entries_from_log, entries_to_log
from tests.operator.simulated_cluster import SimulatedCluster


def test_a_cut_log_is_not_mistaken_for_a_shorter_ledger(tmp_path):
    cluster = SimulatedCluster(tmp_path)
    cluster.finish()
    entries = config_maps.read_entries(cluster.api, cluster.study)
    lines = entries_to_log(entries).splitlines()
    assert entries_from_log(["a warning", *lines]) == entries
    assert entries_from_log(lines[:-1]) is None
