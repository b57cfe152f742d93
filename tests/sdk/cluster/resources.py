"""A Study with one run, as the API server returns it."""


def study_resource(phase="Running", ended=None, generation=1, message=""):
    run = {"name": "s0", "state": "Running", "step": 100, "score": 5.0, "message": message, "fromTheFuture": 1}
    conditions = [{"type": ended, "status": "True", "observedGeneration": 1}] if ended else []
    return {
        "metadata": {"name": "poles", "namespace": "team", "generation": generation},
        "spec": {"output": "gs://bucket/poles"},
        "status": {
            "observedGeneration": 1,
            "phase": phase,
            "message": message,
            "conditions": conditions,
            "runs": [run],
        },
    }
