from itertools import pairwise

import yaml
from kfp import compiler

from seedpod import pipelines


def test_the_pipeline_compiles_to_four_steps_in_order(tmp_path):
    compiler.Compiler().compile(pipelines.study_pipeline("registry.example/notebook:1"), str(tmp_path / "out.yaml"))
    compiled = yaml.safe_load((tmp_path / "out.yaml").read_text())

    tasks = compiled["root"]["dag"]["tasks"]
    order = ["submit-study", "wait-for-study", "render-study", "report-study"]
    assert sorted(tasks) == sorted(order)
    assert all(earlier in tasks[later]["dependentTasks"] for earlier, later in pairwise(order))
    assert all(task["retryPolicy"]["maxRetryCount"] and not task["cachingOptions"] for task in tasks.values())

    containers = [executor["container"] for executor in compiled["deploymentSpec"]["executors"].values()]
    assert {container["image"] for container in containers} == {"registry.example/notebook:1"}
    assert not any("pip install" in " ".join(container["command"]) for container in containers)

    artifacts = compiled["components"]["comp-report-study"]["outputDefinitions"]["artifacts"]
    kinds = {name: artifact["artifactType"]["schemaTitle"] for name, artifact in artifacts.items()}
    assert kinds == {"metrics": "system.Metrics", "report": "system.HTML"}
