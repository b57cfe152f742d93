"""Which kind of workload a study gets, as the cluster and the study change."""

from tests.operator.objects import RUNNING
from tests.operator.simulated_cluster import SimulatedCluster


def kinds(cluster):
    return [workload["kind"] for workload in cluster.training_workloads()]


def test_a_study_keeps_the_kind_it_began_with_while_the_cluster_serves_it(tmp_path):
    cluster = SimulatedCluster(tmp_path, seeds=3)
    cluster.served_kinds |= {"TFJob", "JobSet"}
    cluster.api.objects["Study", "s"]["status"] = {"backend": "tfjob"}  # as an earlier release chose
    cluster.start_training()
    cluster.edit(parallelism=2)
    cluster.reconcile(cluster.new_operator())
    assert kinds(cluster) == ["TFJob", "TFJob"]

    cluster.served_kinds.remove("TFJob")
    cluster.edit(parallelism=3)
    cluster.reconcile(cluster.new_operator())
    assert kinds(cluster)[-1] == "JobSet"


def test_a_running_workload_outlives_an_edit_to_a_backend_with_shorter_names(tmp_path):
    cluster = SimulatedCluster(tmp_path, name="long" * 20)
    cluster.served_kinds.add("JobSet")
    cluster.edit(pods={"backend": "job"})
    operator = cluster.start_training()
    (job,) = cluster.training_workloads()
    cluster.add_pod(job, RUNNING)
    cluster.edit(pods={"backend": "jobset"}, parallelism=2)
    cluster.reconcile(operator)
    names = [workload["metadata"]["name"] for workload in cluster.training_workloads()]
    assert kinds(cluster) == ["Job", "JobSet"]
    assert [len(name) for name in names] == [52, 47]
    assert [run["workload"] for run in cluster.study["status"]["runs"]] == names
