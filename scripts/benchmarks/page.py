"""The tables and the chart of docs/performance.md. Each stands between a comment with its name and `<!-- end -->`."""

from collections.abc import Iterable, Iterator
from statistics import geometric_mean

from matplotlib.figure import Figure

from scripts.benchmarks.results import Results, sections
from scripts.benchmarks.timing import Timing
from tests.harness.session import ROOT

PAGE, CHART = ROOT / "docs/performance.md", ROOT / "docs/images/speed.png"
OWN_TABLES = ("paths", "large", "startup")
# These guard against slow corners, and would only lengthen the page. Every other section joins its last table.
LEFT_OUT = ("draws", "fits", "growth", "interfaces", "learners", "rds", "searches")


def seconds(value: float) -> str:
    return (
        f"{value * 1000:.0f} ms" if 0.01 <= value < 1 else f"{value * 1000:.1f} ms" if value < 1 else f"{value:.1f} s"
    )


def times_as_fast(ratio: float) -> str:
    return f"{ratio:,.0f}" if ratio >= 20 else f"{ratio:.1f}" if ratio >= 1 else f"{ratio:.2f}"


def table(rows: Iterable[tuple[str, Timing]], notes: str = "") -> Iterator[str]:
    """`notes` is the heading of a column for the rows' notes."""
    yield "| Workload | cvwrapr_py | Fastest peer | Its time | Times as fast |" + (notes and f" {notes} |")
    yield "|---|--:|---|--:|--:|" + (notes and "--:|")
    for name, timing in rows:
        peer = min(timing.peers, key=timing.peers.__getitem__)
        cells = [name, seconds(timing.ours), peer, seconds(timing.peers[peer]), times_as_fast(timing.ratio)]
        yield f"| {' | '.join([*cells, timing.note] if notes else cells)} |"


def parts(results: Results) -> dict[str, list[str]]:
    paths, others = results.of("paths"), [name for name in sections() if name not in OWN_TABLES + LEFT_OUT]
    mean = geometric_mean([timing.ratio for timing in paths.values()] or [1])
    return {
        "paths": [*table(paths.items()), "", f"The geometric mean of the last column is {mean:.1f}."] if paths else [],
        "large": [*table(results.of("large").items(), "Peak memory")],
        "startup": [*table(results.of("startup").items())],
        "others": [*table(row for section in others for row in results.of(section).items())],
        "machine": [results.machine],
    }


def draw(rows: dict[str, Timing]) -> None:
    figure = Figure(figsize=(7.5, 1 + 0.28 * len(rows)), layout="constrained")
    ax, ratios = figure.subplots(), [timing.ratio for timing in rows.values()]
    bars = ax.barh([name.replace("`", "") for name in rows], [ratio - 1 for ratio in ratios], left=1)
    ax.bar_label(bars, [times_as_fast(ratio) for ratio in ratios], padding=3)
    ticks = [1, 2, 5, 10, 20, 50, 100]
    ax.set_xscale("log")
    ax.set_xticks(ticks, map(str, ticks))
    ax.set(xlim=(1, 1.5 * max(ratios)), xlabel="Times as fast as the fastest peer", ylim=(len(rows) - 0.4, -0.6))
    ax.minorticks_off()
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(CHART, dpi=100)


def write(results: Results) -> None:
    text = PAGE.read_text("utf-8")
    for name, lines in parts(results).items():
        before, opening, rest = text.partition(f"<!-- {name} -->\n")
        text = before + opening + "\n".join(lines) + "\n" + rest[rest.index("<!-- end -->") :]
    PAGE.write_text(text, "utf-8")
    if rows := results.of("paths") | results.of("large"):
        draw(rows)
