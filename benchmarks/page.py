"""Write docs/benchmarks.md and its figure from the files in results/: python -m benchmarks.page"""

import json
from pathlib import Path
from statistics import fmean
from typing import Any

import jinja2
from matplotlib.figure import Figure

HERE = Path(__file__).parent
DOCS = HERE.parent / "docs"
COLUMNS = 4


def draw_curves(scores: dict[str, Any]) -> None:
    rows = -(-len(scores) // COLUMNS)
    figure = Figure(figsize=(11, 2.1 * rows), layout="constrained")
    for index, (name, seeds) in enumerate(scores.items(), 1):
        axes = figure.add_subplot(rows, COLUMNS, index)
        for run in seeds.values():
            steps, _, values = zip(*run["curve"], strict=True)
            axes.plot([step / 1000 for step in steps], values, linewidth=1.2)
        axes.set_title(name, fontsize=10)
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel("thousands of steps", fontsize=10)
    figure.savefig(DOCS / "images" / "curves.png", dpi=90)


def projected_share(scale: dict[str, Any], sharing: str, pods: int) -> float:
    """Of linear speed, if each pod had cores of its own. The page states these assumptions."""
    alone = scale["alone"]
    collecting = alone["time/simulate"] + alone["time/act"]
    if sharing == "experience":
        four, eight = (scale[f"experience-{size}"]["time/update"] for size in (4, 8))
        updating = eight + (eight - four) / 4 * (pods - 8)
    else:
        two = scale["gradients-2"]
        updating = two["time/update"] + two["collective/sum/seconds"] * (pods - 2)
    return (collecting + alone["time/update"]) / (collecting + updating)


def lead(case: dict[str, Any]) -> float:
    """seedpod's speed over that of the fastest peer. Only peers are named `library:set-up`."""
    return min(ratio for name, ratio in case["seedpodOver"].items() if ":" in name)


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def main() -> None:
    results = {path.stem: json.loads(path.read_text()) for path in (HERE / "results").glob("*.json")}
    templates = jinja2.Environment(trim_blocks=True, keep_trailing_newline=True, undefined=jinja2.StrictUndefined)
    templates.filters |= {"n": number, "percent": "{:.0%}".format, "mean": fmean}
    templates.globals |= {"lead": lead, "projected_share": projected_share}
    (DOCS / "benchmarks.md").write_text(templates.from_string((HERE / "page.md.j2").read_text()).render(results))
    draw_curves(results["scores"])


if __name__ == "__main__":
    main()
