"""Write docs/benchmarks.md and its learning curves from the files in results/: python -m benchmarks.page"""

import json
import math
from pathlib import Path
from statistics import fmean
from typing import Any

import jinja2
from matplotlib.figure import Figure

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "benchmarks.md"
CURVES = PAGE.parent / "images" / "curves.png"
CURVE_COLUMNS = 4


def load_results() -> dict[str, Any]:
    """Each result file's content, by its name without `.json`. These are the template's variables."""
    return {path.stem: json.loads(path.read_text()) for path in (HERE / "results").glob("*.json")}


def format_number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def mean_score(runs_by_seed: dict[str, Any]) -> float:
    return fmean(run["score"] for run in runs_by_seed.values())


def format_by_seed(runs_by_seed: dict[str, Any]) -> str:
    return "; ".join(f"{seed}: {format_number(run['score'])}" for seed, run in runs_by_seed.items())


def format_last_of_best(run: dict[str, Any]) -> str:
    scores = [score for _, _, score in run["curve"]]
    return f"{format_number(scores[-1])} of {format_number(max(scores))}"


def speedup_over_fastest_peer(case: dict[str, Any]) -> float:
    # Only peers are named `library:set-up`.
    return min(ratio for name, ratio in case["seedpodOver"].items() if ":" in name)


def worst_final_iqm(study: dict[str, Any]) -> float:
    """The lowest score among the configurations that trained to the end."""
    final_step = max(configuration["steps"] for configuration in study["configs"])
    return min(configuration["iqm"] for configuration in study["configs"] if configuration["steps"] == final_step)


def collective_cost(metrics: dict[str, float], operation: str) -> str:
    """A table cell with one update's calls, bytes and time for a collective operation, or empty if it is not used."""
    prefix = f"collective/{operation}"
    if f"{prefix}/calls" not in metrics:
        return ""
    calls = metrics[f"{prefix}/calls"]
    kilobytes = metrics[f"{prefix}/bytes"] / 1000
    milliseconds = metrics[f"{prefix}/seconds"] * 1000
    cost = f"{format_number(kilobytes)} kB, {format_number(milliseconds)} ms"
    return f"{format_number(calls)} calls, {cost}" if calls > 1 else cost


def projected_share_of_linear(scale: dict[str, Any], sharing: str, pods: int) -> float:
    """The speed of so many pods as a share of linear scaling, under the assumptions that the page states."""
    one_pod = scale["alone"]
    collect_seconds = one_pod["time/simulate"] + one_pod["time/act"]
    if sharing == "experience":
        with_four = scale["experience-4"]["time/update"]
        with_eight = scale["experience-8"]["time/update"]
        seconds_per_pod = (with_eight - with_four) / 4
        update_seconds = with_eight + seconds_per_pod * (pods - 8)
    else:
        two_pods = scale["gradients-2"]
        update_seconds = two_pods["time/update"] + two_pods["collective/sum/seconds"] * (pods - 2)
    return (collect_seconds + one_pod["time/update"]) / (collect_seconds + update_seconds)


def render_page() -> str:
    environment = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {
        "number": format_number,
        "by_seed": format_by_seed,
        "last_of_best": format_last_of_best,
        "percent": "{:.0%}".format,
        "seconds": "{:.2f} s".format,
        "mean": fmean,
    }
    functions = (mean_score, speedup_over_fastest_peer, worst_final_iqm, collective_cost, projected_share_of_linear)
    environment.globals |= {function.__name__: function for function in functions}
    template = environment.from_string((HERE / "page.md.j2").read_text(encoding="utf-8"))
    return template.render(load_results())


def write_page() -> None:
    PAGE.write_text(render_page(), encoding="utf-8")


def draw_curves(scores: dict[str, Any]) -> None:
    """One panel for each case, with a line for each seed."""
    rows = math.ceil(len(scores) / CURVE_COLUMNS)
    figure = Figure(figsize=(11, 2.1 * rows), layout="constrained")
    for index, (name, runs_by_seed) in enumerate(scores.items(), 1):
        axes = figure.add_subplot(rows, CURVE_COLUMNS, index)
        for run in runs_by_seed.values():
            steps, _, values = zip(*run["curve"], strict=True)
            axes.plot([step / 1000 for step in steps], values, linewidth=1.2)
        axes.set_title(name, fontsize=10)
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("thousands of steps", fontsize=10)
    figure.savefig(CURVES, dpi=90)


def main() -> None:
    write_page()
    draw_curves(load_results()["scores"])


if __name__ == "__main__":
    main()
