"""What do demonstrations buy?

    python -m benchmarks.demonstrations cloning --teacher runs/ant
    python -m benchmarks.demonstrations sparse

`cloning` records 50 episodes of a trained run, and clones them with each algorithm, with no training after that.
`sparse` trains on MountainCarContinuous-v0, with and without the 25 episodes of examples/demonstrate.py.
A score is the mean return on the evaluation's seeds, which no demonstration uses. Each part replaces its own entry in
results/demonstrations.json. Runs are kept under --runs, so a stopped benchmark resumes.
"""

import argparse
import json
from pathlib import Path

import seedpod
from examples import demonstrate
from seedpod_core.runs import RunStore

RESULTS = Path(__file__).parent / "results" / "demonstrations.json"
ALGORITHMS = ("ppo", "sac")
SPARSE_TASK = "MountainCarContinuous-v0"
SPARSE_STEPS = {"ppo": 100_000, "sac": 25_000}
SOLVED = 90  # Gymnasium's threshold for that task
EPISODES = 10


def train(task, run, algorithm, steps, seed, dataset):
    settings = {"algorithm": algorithm, "evaluation": {"episodes": EPISODES, "every": 10**9}}
    if dataset:
        settings["demonstrations.data"] = str(dataset)
    return round(seedpod.train(task, run, steps=steps, seed=seed, workers=0, settings=settings).score, 1)


def cloning(folder, seeds, teacher):
    dataset = folder / "teacher-v0"
    if not dataset.exists():
        seedpod.record(teacher, dataset, episodes=50)
    spec = RunStore(teacher).record().train
    evaluation = seedpod.evaluate(teacher, episodes=EPISODES, settings={"workers": 0})
    scores = {
        name: [train(spec.task, folder / f"clone-{name}-{seed}", name, 0, seed, dataset) for seed in seeds]
        for name in ALGORITHMS
    }
    described = {"algorithm": spec.algorithm, "step": evaluation.step, "score": round(evaluation.mean, 1)}
    return {"task": spec.task, "demonstrations": 50, "teacher": described, "scores": scores}


def sparse(folder, seeds):
    dataset = folder / "car-v0"
    if not dataset.exists():
        demonstrate.main(dataset)
    results = {}
    for name, steps in SPARSE_STEPS.items():
        plain = [train(SPARSE_TASK, folder / f"plain-{name}-{seed}", name, steps, seed, None) for seed in seeds]
        runs = [folder / f"demonstrated-{name}-{seed}" for seed in seeds]
        final = [train(SPARSE_TASK, run, name, steps, seed, dataset) for run, seed in zip(runs, seeds, strict=True)]
        cloned = [round(RunStore(run).metrics("eval/score")[0]["eval/score"], 1) for run in runs]
        results[name] = {"steps": steps, "plain": plain, "cloned": cloned, "demonstrated": final}
    return {"task": SPARSE_TASK, "demonstrations": 25, "solved": SOLVED, "scores": results}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=["cloning", "sparse"])
    parser.add_argument("--teacher", help="for cloning, a trained run")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--runs", type=Path, default=Path("runs/demonstrations"))
    options = parser.parse_args()
    if options.part == "sparse":
        result = sparse(options.runs, options.seeds)
    elif options.teacher:
        result = cloning(options.runs, options.seeds, options.teacher)
    else:
        parser.error("cloning needs --teacher")
    results = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    results[options.part] = {"seeds": options.seeds, "episodes": EPISODES, **result}
    RESULTS.write_text(json.dumps(results, indent=1) + "\n")
    print(results[options.part])


if __name__ == "__main__":
    main()
