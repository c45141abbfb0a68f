"""Times each feature through the command, C, Python and the server, on a small and a large input.

    python -m bench.jobs.features yolox_nano.onnx PHOTOS

Run it with a Python that has the package, such as build/python/tests/bin/python after `make test-python`.
PHOTOS is a folder of 200 or more JPEGs. It needs ffmpeg, and downloads two classifiers.

A time is the least of several whole processes, except that the server has been started beforehand. The
last column is what the network alone would take by `net bench`, so a time far above it shows a gap.
"""

from __future__ import annotations

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
import time
import urllib.parse
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import dusknet

PACKAGE = Path(dusknet.__file__).parent
NET = str(PACKAGE / "bin/dusknet")
MANY = 200
CLIENTS = 8

IN_PYTHON = {
    "test": "for results in dusknet.load(model).stream(path, **options): pass",
    "valid": "dusknet.load(model).validate(path, **options)",
    "quantize": "dusknet.load(model).quantize('out.safetensors', path, **options)",
    "generate": "dusknet.load(model).generate(path, **options)",
    "embed": "dusknet.load(model).embed(open(path).read().splitlines())",
    "export": "dusknet.load(model).export(path)",
    "import": "dusknet.import_model(model, path)",
}


@dataclass
class Case:
    title: str
    job: str
    model: str
    path: str  # or a prompt
    passes: int = 0  # through the network
    options: dict[str, object] = field(default_factory=dict)

    def command(self) -> list[str]:
        flags = [f"--{key}" if value is True else f"--{key}={value}" for key, value in self.options.items()]
        words = {"test": [self.path, "--json"], "valid": ["--data", self.path], "generate": ["--prompt", self.path],
                 "quantize": ["out.safetensors", "--data", self.path],
                 "embed": [self.path.removesuffix(".txt"), "--out", "out.npy"]}
        return [NET, self.job, self.model, *words.get(self.job, [self.path]), *flags]

    def pairs(self) -> list[tuple[str, str]]:
        return [(key, "1" if value is True else str(value)) for key, value in self.options.items()]

    def in_c(self) -> list[str]:
        return ["./features", self.job, self.model, self.path, *map("=".join, self.pairs())]

    def in_python(self) -> list[str]:
        names = f"model, path, options = {self.model!r}, {self.path!r}, {self.options!r}"
        return [sys.executable, "-c", f"import dusknet\n{names}\n{IN_PYTHON[self.job]}"]

    def bodies(self, folder: Path) -> list[bytes]:
        """What to post to the server. There is nothing if it lacks the feature."""
        path = folder / self.path
        if self.job == "generate":
            return [self.path.encode()]
        if self.job != "test" or path.suffix == ".mp4" or "masks" in self.options:
            return []
        return [file.read_bytes() for file in (sorted(path.iterdir()) if path.is_dir() else [path])]


def list_cases() -> list[Case]:
    small, large, detector = "resnet.safetensors", "vit.safetensors", "detector.safetensors"
    return [
        Case("Open ResNet-18", "test", small, "one", 1),
        Case("Open ViT-B/16", "test", large, "one", 1),
        Case("Import ResNet-18", "import", "resnet.onnx", "out.safetensors"),
        Case("Import ViT-B/16", "import", "vit.onnx", "out.safetensors"),
        Case("Export ResNet-18", "export", small, "out.onnx"),
        Case("Export ViT-B/16", "export", large, "out.onnx"),
        Case("Quantize `mnist`", "quantize", "mnist.safetensors", dusknet.bundled("data/mnist-5k")),
        Case("Quantize the detector", "quantize", detector, "labelled"),
        Case("`valid`, 1,000 digits", "valid", "mnist.safetensors", dusknet.bundled("data/mnist-5k"), 1000),
        Case(f"`valid`, {MANY} photos", "valid", detector, "labelled", MANY, {"all": True}),
        Case("Detect, 1 photo", "test", detector, "one", 1),
        Case(f"Detect, {MANY} photos", "test", detector, "many", MANY),
        Case("Tiles, 1 megapixel", "test", detector, "1152x864.jpg", 0, {"tile": True}),
        Case("Tiles, 12 megapixels", "test", detector, "4000x3000.jpg", 0, {"tile": True}),
        Case("Video, 20 frames", "test", detector, "20.mp4", 20),
        Case(f"Video, {MANY} frames", "test", detector, f"{MANY}.mp4", MANY),
        Case("Masks, 1 photo", "test", "unet.safetensors", "one", 1, {"masks": "out"}),
        Case(f"Masks, {MANY} photos", "test", "unet.safetensors", "many", MANY, {"masks": "out"}),
        Case("Table, 100 rows", "test", "penguins.safetensors", "100.csv", 100),
        Case("Table, 30,000 rows", "test", "penguins.safetensors", "30000.csv", 30_000),
        Case("`embed`, 1 photo", "embed", small, "one.txt", 1),
        Case(f"`embed`, {MANY} photos", "embed", small, "many.txt", MANY),
        Case("`generate`, 50 bytes", "generate", "gpt.safetensors", "The", 0, {"length": 50}),
        Case("`generate`, 2,000 bytes", "generate", "gpt.safetensors", "The", 0, {"length": 2000}),
    ]


def run(folder: Path, *command: str | Path) -> str:
    done = subprocess.run(command, cwd=folder, text=True, capture_output=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def make_models(folder: Path, detector: Path) -> None:
    run(folder, NET, "import", detector, "detector.safetensors")
    for name, source in {"resnet": "timm/resnet18.a1_in1k", "vit": "google/vit-base-patch16-224"}.items():
        run(folder, NET, "import", source, f"{name}.safetensors")
        run(folder, NET, "export", f"{name}.safetensors", f"{name}.onnx")
    shutil.copy(Path(__file__).parents[2] / "docs/cfg.md", folder / "text.txt")
    for name, data in {"mnist": [], "penguins": [], "unet": [], "gpt": ["--data", "text.txt"]}.items():
        run(folder, NET, "train", dusknet.bundled(f"cfg/{name}.cfg"), "--out", ".", "--set", "epochs=2", *data)


def make_inputs(folder: Path, photos: list[Path]) -> None:
    for name, chosen in {"one": photos[:1], "many": photos, "labelled/images": photos}.items():
        (folder / name).mkdir(parents=True)
        copies = [shutil.copy(photo, folder / name / f"{i:03}.jpg") for i, photo in enumerate(chosen)]
        if "/" not in name:
            (folder / f"{name}.txt").write_text("".join(f"{copy}\n" for copy in copies))
    run(folder, NET, "test", "detector.safetensors", "many", "--labels", "labelled/labels")
    for size in ("1152x864", "4000x3000"):
        run(folder, "ffmpeg", "-i", "many/%03d.jpg", "-vf", "scale=1000:750,tile=4x4", "-frames", "1", "-s", size,
            f"{size}.jpg")
    for frames in (20, MANY):
        run(folder, "ffmpeg", "-loop", "1", "-i", "4000x3000.jpg", "-vf", "crop=1280:720:8*n:4*n", "-frames",
            str(frames), "-preset", "veryfast", "-pix_fmt", "yuv420p", f"{frames}.mp4")
    header, *rows = Path(dusknet.bundled("data/penguins/penguins.csv")).read_text().splitlines(keepends=True)
    for count in (100, 30_000):
        (folder / f"{count}.csv").write_text(header + "".join(rows[i % len(rows)] for i in range(count)))
    here = Path(__file__).resolve().parent
    run(folder, "cc", "-O2", f"-I{here.parents[1]}/src/include", here / "features.c", "-o", "features",
        PACKAGE / "lib/libdusknet.so.0", f"-Wl,-rpath,{PACKAGE}/lib")


def least_ms(folder: Path, rounds: int, work: Callable[[], object]) -> str:
    times = []
    for _ in range(rounds):
        for output in folder.glob("out*"):
            shutil.rmtree(output) if output.is_dir() else output.unlink()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return f"{1e3 * min(times):.0f}"


def time_server(folder: Path, rounds: int, case: Case) -> str:
    bodies = case.bodies(folder)
    if not bodies:
        return ""
    command = [NET, "serve", case.model, "--port", "0"]
    with subprocess.Popen(command, cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
        try:
            address = next(found[0] for line in server.stdout or [] if (found := re.search(r"http://[\d.:]+", line)))
            url = f"{address}/predict?{urllib.parse.urlencode(case.pairs())}"
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with ThreadPoolExecutor(CLIENTS) as clients:
                return least_ms(folder, rounds, lambda: [*clients.map(lambda b: opener.open(url, b).read(), bodies)])
        finally:
            server.terminate()


def time_case(folder: Path, rounds: int, case: Case) -> list[str]:
    def time_process(command: list[str]) -> str:
        return least_ms(folder, rounds, lambda: run(folder, *command))

    cells = [*map(time_process, (case.command(), case.in_c(), case.in_python())), time_server(folder, rounds, case)]
    if case.passes == 0:
        return [*cells, ""]
    batch = str(max(1, min(case.passes // 50, 64)))
    bench = json.loads(run(folder, NET, "bench", case.model, "--batch", batch, "--seconds", "0.3", "--json"))
    return [*cells, f"{1e3 * case.passes / bench['images_per_second']:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("detector", type=Path)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--only", default="", help="a regular expression for the titles")
    parser.add_argument("--folder", type=Path, help="a new one, to keep the models and inputs in for later runs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.folder or Path(scratch, "work")).resolve()
        if not (folder / f"{MANY}.mp4").exists():
            photos = sorted(args.photos.glob("*.jpg"))[:MANY]
            if len(photos) < MANY or folder.exists():
                parser.error(f"it needs {MANY} photos, and a folder that is new or was made by it")
            folder.mkdir()
            make_models(folder, args.detector.resolve())
            make_inputs(folder, photos)
        print("| Job, ms | Command | C | Python | Server | Network alone |\n|---|--:|--:|--:|--:|--:|")
        for case in list_cases():
            if re.search(args.only, case.title):
                print(f"| {' | '.join([case.title, *time_case(folder, args.rounds, case)])} |", flush=True)


if __name__ == "__main__":
    main()
