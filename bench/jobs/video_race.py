"""Time `net test` on a video beside the same frames as stills in memory, and watch its memory.

The clip is H.264, and drifts over a photo. The stills are its frames as PPM files in /dev/shm, which
need no decoding. Contestants alternate, and a speed is the median over the rounds, with the program's
start. The exit status is 1 if video has under 80% of the stills' speed, or if the memory of a long run
with --draw grows by over 2% after its first tenth.
"""

from __future__ import annotations

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PHOTO = Path(__file__).parents[2] / "data/digit-scenes/valid/000.jpg"


def ffmpeg(*words: str | Path) -> None:
    subprocess.run(["ffmpeg", "-v", "error", *words], check=True)


def seconds_for(command: list[str | Path]) -> float:
    start = time.monotonic()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    return time.monotonic() - start


def megabytes_at(command: list[str | Path], frames: list[int]) -> list[float]:
    """The peak resident memory when each of those frames is reported."""
    peaks = []
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        for frame, _ in enumerate(process.stdout or []):
            if frame in frames:
                status = Path(f"/proc/{process.pid}/status").read_text()
                peaks.append(int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024)
    return peaks


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("net")
    parser.add_argument("cfg")
    parser.add_argument("weights")
    parser.add_argument("--size", default="640x480")
    parser.add_argument("--frames", type=int, default=400)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--long", type=int, default=10_400, help="frames in the run for memory; 0 skips it")
    args = parser.parse_args()
    test: list[str | Path] = [args.net, "test", args.cfg, args.weights, "--json", "--device=cpu"]
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        clip, drawn, long = (Path(folder, name) for name in ("clip.mp4", "drawn.mp4", "long.mp4"))
        drift = f"crop=iw*0.8:ih*0.8:iw*0.1*(1+sin(t)):ih*0.1*(1+cos(t)),scale={args.size},format=yuv420p"
        ffmpeg("-loop", "1", "-i", PHOTO, "-vf", drift, "-frames:v", str(args.frames), "-preset", "veryfast", clip)
        ffmpeg("-i", clip, Path(folder, "%05d.ppm"))
        commands = {"stills": [*test, folder], "video": [*test, clip],
                    "video with --draw": [*test, clip, "--draw", drawn]}
        rounds = [[seconds_for(command) for command in commands.values()] for _ in range(args.rounds)]
        speeds = [args.frames / statistics.median(seconds) for seconds in zip(*rounds)]
        for name, speed in zip(commands, speeds):
            print(f"{name:20}{speed:6.1f} frames/s  {speed / speeds[0]:.0%}", flush=True)
        growth = 0.0
        if args.long:
            ffmpeg("-stream_loop", "-1", "-i", clip, "-frames:v", str(args.long), "-c", "copy", long)
            frames = [args.long // 10, args.long - 300]  # the program must still be running at the second
            early, late = megabytes_at([*test, long, "--draw", drawn], frames)
            print(f"{early:.1f} MB at frame {frames[0]}, and {late:.1f} MB at frame {frames[1]}")
            growth = late / early - 1
    return int(speeds[1] < 0.8 * speeds[0] or growth > 0.02)


if __name__ == "__main__":
    sys.exit(main())
