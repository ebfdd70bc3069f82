"""Draws the distribution of step latencies from a race's `--json` file. Needs matplotlib."""

import argparse
import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("race", type=Path, help="the JSON file that the race wrote")
    parser.add_argument("output", type=Path, help="the picture to write")
    args = parser.parse_args()
    results = json.loads(args.race.read_text())["results"]
    passed = [all(case["verdict"] == "pass" for case in cases) for cases in zip(*results.values(), strict=True)]

    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(7.6, 4), layout="constrained")
    slower = np.geomspace(1, 1e-4, 160)
    for engine, cases in results.items():
        steps = [ns / 1e3 for case, counts in zip(cases, passed, strict=True) if counts for ns in case["steps"]]
        axes.loglog(np.quantile(steps, 1 - slower), slower, label=engine)
    axes.set_yticks([0.5, 0.1, 0.01, 0.001, 0.0001], ["p50", "p90", "p99", "p99.9", "p99.99"], minor=False)
    axes.set(xlabel="time for one step through Python, µs", ylim=(1, 1e-4))
    axes.yaxis.minorticks_off()
    axes.grid(color="#ddd")
    axes.legend()
    figure.savefig(args.output, metadata={"Date": None, "Creator": None} if args.output.suffix == ".svg" else None)


if __name__ == "__main__":
    main()
