"""Deletes or swaps a twentieth of a set's box labels, and counts how many of the first suspects are those.

    python3 -m bench.jobs.spoiled_labels ./net MODEL DATA

DATA has YOLO's txt labels. It is copied, and not changed.
"""

import json
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image


def spoil(folder: Path, classes: int) -> dict[str, list[tuple[float, float]]]:
    """Returns the middles of the spoiled boxes, by their files' stems."""
    chance = random.Random(1)
    spoiled: dict[str, list[tuple[float, float]]] = {}
    for path in sorted(folder.rglob("*.txt")):
        rows = [line.split() for line in path.read_text().splitlines()]
        if not all(len(row) == 5 and row[0].isdigit() for row in rows):
            continue
        for row in rows:
            if chance.random() < 0.05:
                spoiled.setdefault(path.stem, []).append((float(row[1]), float(row[2])))
                row[0] = chance.choice(["", str((int(row[0]) + chance.randrange(1, classes)) % classes)])
        path.write_text("".join(" ".join(row) + "\n" for row in rows if row[0]))
    return spoiled


def main() -> None:
    net, model, data = sys.argv[1:]
    described = json.loads(subprocess.check_output([net, "valid", model, "--data", data, "--json"]))
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(shutil.copytree(data, Path(folder) / "set"))
        spoiled = spoil(copy, len(described["classes"]))
        command = [net, "valid", model, "--data", str(copy), "--mistakes", "20", "--json"]
        hits = 0
        for suspect in json.loads(subprocess.check_output(command))["suspects"]:
            (left, top, width, height), size = suspect["box"], Image.open(suspect["image"]).size
            hits += any(
                abs(x * size[0] - left - width / 2) < width / 4 and abs(y * size[1] - top - height / 2) < height / 4
                for x, y in spoiled.get(Path(suspect["image"]).stem, [])
            )
    print(f"{hits} of the first 20 suspects are among the {sum(map(len, spoiled.values()))} spoiled labels")


if __name__ == "__main__":
    main()
