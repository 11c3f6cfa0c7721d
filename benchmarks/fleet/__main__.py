"""Prints the table of docs/fleet.md."""

import argparse
import sys
from statistics import median, quantiles

from benchmarks.fleet.plain_methods import plain_findings
from benchmarks.fleet.replay import Replay, replay
from benchmarks.fleet.scoring import Score
from benchmarks.fleet.simulator import simulate
from benchmarks.fleet.world import HOUR

_KINDS = ("fleet_outlier", "fleet_shared_cause", "fleet_regression")
_GROUPS = ("outliers", "faint outliers", "shared causes", "regressions")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.fleet", description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=list(range(201, 211)))
    parser.add_argument("--clusters", type=int, default=1000)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--report-hours", type=int, default=6, help="time between scheduled reports")
    args = parser.parse_args()
    scores = {name: Score() for name in ("Quorumwatch", "fixed threshold", "z-score")}
    replays = []
    for done, seed in enumerate(args.seeds, start=1):
        world = simulate(seed, args.clusters, args.days)
        replays.append(replay(world, args.report_hours))
        scores["Quorumwatch"].add(world.plants, replays[-1].findings)
        scores["fixed threshold"].add(world.plants, plain_findings(world, "fixed threshold"))
        scores["z-score"].add(world.plants, plain_findings(world, "z-score"))
        print(
            f"\nSeeds {args.seeds[:done]}\n",
            _table(scores, done * args.days / 7),
            _costs(replays),
            sep="\n",
            flush=True,
        )
    for finding in scores["Quorumwatch"].false:
        print("false:", finding, file=sys.stderr)
    for plant in scores["Quorumwatch"].missed:
        print("missed:", plant, file=sys.stderr)


def _table(scores: dict[str, Score], weeks: float) -> str:
    columns = [_column(score, weeks) for score in scores.values()]
    rows = [["", *scores], ["---"] * (len(scores) + 1)]
    rows += [[name, *(column[name] for column in columns)] for name in columns[0]]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _column(score: Score, weeks: float) -> dict[str, str]:
    column = {
        "False alerts a week": f"{len(score.false) / weeks:.2f}",
        "False outliers, shared causes, regressions": ", ".join(
            str(sum(each.kind == kind for each in score.false)) for kind in _KINDS
        ),
    }
    for group in _GROUPS:
        column[f"{group.capitalize()} found"] = _share(len(score.delays[group]), score.planted[group])
    prompt = sum(delay <= 2 for delay in score.delays["shared causes"])
    column["Shared causes found within two windows"] = _share(prompt, score.planted["shared causes"])
    for group in ("outliers", "regressions"):
        delays = score.delays[group]
        column[f"Median delay, {group}"] = f"{median(delays) / HOUR:.0f} h" if delays else "none found"
    return column


def _share(found: int, planted: int) -> str:
    return f"{found} of {planted} ({found / max(planted, 1):.0%})"


def _costs(replays: list[Replay]) -> str:
    reports = [seconds for each in replays for seconds in each.report_seconds]
    add = sum(each.add_seconds for each in replays) / sum(each.summaries for each in replays)
    return (
        f"\nProcessor time: add {add * 1e6:.1f} µs; report median {median(reports):.2f} s, "
        f"95th percentile {quantiles(reports, n=20)[-1]:.2f} s, longest {max(reports):.2f} s"
    )


if __name__ == "__main__":
    main()
