"""Race `net` on every cfg in bench/cfg, one at a time, and print the tables of docs/performance.md.

Options that are not listed here go to race.py.
"""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.sax.saxutils import escape

BENCH = Path(__file__).parents[1]
CFGS = ("mlp", "convnet", "resnet20", "resnet9", "mobilenet", "resnet50")
MODES = {"train": "Training step", "infer": "Inference, batch 1"}

Times = dict[str, float]  # milliseconds, by contestant
Table = dict[str, Times]  # by cfg


def race(net: str, mode: str, cfg: Path, options: list[str]) -> Times:
    command = [sys.executable, "-m", "bench.networks.race", mode, str(cfg), "--net", net, *options]
    line = subprocess.run(command, text=True, stdout=subprocess.PIPE, check=True).stdout
    print(line, end="", file=sys.stderr)
    pairs = line.split("ms: ")[1].split(";")[0].split(", ")
    return {name: float(ms) for name, ms in map(str.split, pairs)}


def time_darknet(cfg: Path) -> float:
    """The median time that Darknet reports for a forward pass of one image, without its start-up."""
    with tempfile.TemporaryDirectory() as folder:
        weights, names, data, image = (Path(folder, name) for name in ("weights", "names", "data", "image.pgm"))
        subprocess.run([sys.executable, "-m", "tests.peers.reference", cfg, weights], check=True)
        names.write_text("class\n" * 1000)
        data.write_text(f"names={names}\n")
        image.write_bytes(b"P5 2 2 255 \x20\x60\xa0\xe0")
        printed = subprocess.run(["darknet", "classifier", "predict", data, cfg, weights], input=f"{image}\n" * 5,
                                 text=True, capture_output=True, check=True).stderr
    return 1e3 * sorted(map(float, re.findall(r"Predicted in ([\d.]+) seconds", printed)))[2]


def speedup(times: Times) -> float:
    return min(ms for name, ms in times.items() if name != "net") / times["net"]


def print_table(title: str, table: Table) -> None:
    names = list(next(iter(table.values())))
    print(f"\n| {title}, ms | {' | '.join(names)} | Speed-up |\n|---|{'--:|' * (len(names) + 1)}")
    for cfg, times in table.items():
        cells = [f"{ms:.3g}" if ms < 100 else f"{ms:.0f}" for ms in times.values()]
        print(f"| {cfg} | {' | '.join(cells)} | **{speedup(times):.2f}x** |")


def draw_chart(tables: dict[str, Table]) -> str:
    """A panel of bars for each mode, all to one scale, with a line where the best peer is."""
    panel, label, row, top = 380, 90, 28, 64
    scale = (panel - label - 60) / max(speedup(times) for table in tables.values() for times in table.values())
    bottom = top + row * len(CFGS)

    def text(x: float, y: float, words: str, style: str = "") -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{escape(words)}</text>'

    parts = ['<rect width="100%" height="100%" fill="white"/>',
             text(16, 24, "Speed relative to the fastest peer (higher is better)", 'font-size="16"')]
    for i, (mode, table) in enumerate(tables.items()):
        left = i * panel + label
        parts.append(text(left, top - 10, MODES[mode], 'font-weight="bold"'))
        for j, (cfg, times) in enumerate(table.items()):
            y, length = top + j * row, speedup(times) * scale
            parts += [text(left - 8, y + 15, cfg, 'text-anchor="end"'),
                      f'<rect x="{left}" y="{y}" width="{length:.1f}" height="20" fill="#6b5bb5"/>',
                      text(left + max(length, scale) + 6, y + 15, f"{speedup(times):.2f}x")]
        parts += [f'<path d="M{left + scale:.1f} {top - 4}V{bottom}" stroke="#e08a1e" stroke-width="2"/>',
                  text(left + scale, bottom + 15, "fastest peer", 'text-anchor="middle" fill="#a8620a"')]
    size = f'width="{panel * len(tables)}" height="{bottom + 28}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13" fill="#222">'
    return "\n".join([head, *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("net", help="the program to time")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--device", choices=("cpu", "gpu"), default="cpu")
    parser.add_argument("--chart", type=Path, help="an SVG file to write")
    args, options = parser.parse_known_args()
    tables: dict[str, Table] = {mode: {} for mode in args.modes}
    for mode, table in tables.items():
        for name in CFGS:
            cfg = BENCH / "cfg" / f"{name}.cfg"
            table[name] = race(args.net, mode, cfg, ["--device", args.device, *options])
            if mode == "infer" and args.device == "cpu" and shutil.which("darknet"):
                table[name]["darknet"] = time_darknet(cfg)
        print_table(MODES[mode], table)
    if args.chart:
        args.chart.write_text(draw_chart(tables))


if __name__ == "__main__":
    main()
