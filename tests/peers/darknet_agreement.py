"""Check that Darknet loads a classifier of ours and gives the same probabilities, within 0.001."""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

TOLERANCE = 1e-3


def output_of(*command: str) -> str:
    return subprocess.run(command, text=True, capture_output=True, check=True).stdout


def darknet_probabilities(args: argparse.Namespace, image: str, classes: int) -> dict[int, float]:
    with tempfile.TemporaryDirectory() as folder:
        names, data = Path(folder, "names"), Path(folder, "data")
        names.write_text("".join(f"{i}\n" for i in range(classes)))
        data.write_text(f"classes={classes}\nnames={names}\ntop={classes}\n")
        printed = output_of("darknet", "classifier", "predict", str(data), args.cfg, args.weights, image)
    return {int(number): float(percent) / 100 for percent, number in re.findall(r"([\d.]+)%: (\d+)", printed)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("net", "cfg", "weights"):
        parser.add_argument(name)
    parser.add_argument("images", nargs="+", help="of the network's own size, since resizing differs")
    args = parser.parse_args()
    differences = []
    for image in args.images:
        ours = json.loads(output_of(args.net, "test", args.cfg, args.weights, image, "--json", "--top=100000"))
        theirs = darknet_probabilities(args, image, len(ours["predictions"]))
        differences += [abs(found["probability"] - theirs[found["class"]]) for found in ours["predictions"]]
    print(f"{len(differences)} probabilities differ from Darknet's by at most {max(differences):.5f}")
    return int(max(differences) > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main())
