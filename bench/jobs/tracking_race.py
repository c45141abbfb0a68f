"""Scores `net track` and supervision's ByteTrack on a MOTChallenge sequence, by motmetrics.

python3 -m bench.jobs.tracking_race ./net det.txt gt.txt --rate 25 [--others sort.txt]
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import motmetrics
import numpy as np
import supervision
from numpy.typing import NDArray

Rows = NDArray[np.float64]  # frame, id, left, top, width, height, score


def read(path: Path) -> Rows:
    return np.loadtxt(path, delimiter=",", ndmin=2)[:, :7]


def corners(rows: Rows) -> Rows:
    return np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])


def track_with_supervision(found: Rows, rate: int) -> Rows:
    tracker, rows = supervision.ByteTrack(frame_rate=rate), []
    for frame in range(1, int(found[:, 0].max()) + 1):
        own = found[found[:, 0] == frame]
        given = supervision.Detections(corners(own), confidence=own[:, 6], class_id=np.zeros(len(own), int))
        tracked = tracker.update_with_detections(given)
        for box, number in zip(tracked.xyxy, tracked.tracker_id):
            rows.append([frame, number, *box[:2], *(box[2:] - box[:2]), 1])
    return np.array(rows)


def score(truth: Rows, tracks: Rows) -> str:
    events = motmetrics.MOTAccumulator(auto_id=True)
    for frame in np.union1d(truth[:, 0], tracks[:, 0]):
        true, found = truth[truth[:, 0] == frame], tracks[tracks[:, 0] == frame]
        overlaps = supervision.box_iou_batch(corners(true), corners(found)).reshape(len(true), len(found))
        events.update(true[:, 1], found[:, 1], np.where(overlaps >= 0.5, 1 - overlaps, np.nan))
    row = motmetrics.metrics.create().compute(events, metrics=["mota", "idf1", "num_switches"]).iloc[0]
    return f"MOTA {100 * row.mota:.1f}  IDF1 {100 * row.idf1:.1f}  switches {row.num_switches:.0f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("net")
    parser.add_argument("detections", type=Path)
    parser.add_argument("truth", type=Path)
    parser.add_argument("--rate", type=int, default=30)
    parser.add_argument("--others", type=Path, nargs="*", default=[], help="other trackers' results")
    arguments = parser.parse_args()
    entrants = {path.stem: read(path) for path in arguments.others}
    entrants["supervision"] = track_with_supervision(read(arguments.detections), arguments.rate)
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "tracks.txt"
        for flags in ([], ["--online"]):
            command = [arguments.net, "track", arguments.detections, "--out", out, "--rate", str(arguments.rate)]
            subprocess.run([*command, *flags], check=True, capture_output=True)
            entrants[" ".join(["dusknet", *flags])] = read(out)
    for name, tracks in entrants.items():
        print(f"{name:24}{score(read(arguments.truth), tracks)}")


if __name__ == "__main__":
    main()
