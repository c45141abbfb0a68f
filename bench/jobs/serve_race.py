"""Races `net serve` against `net test` on a folder, and against FastAPI with ONNX Runtime.

    python3 -m bench.jobs.serve_race ./net yolox_nano.onnx PHOTOS

The peer is written for YOLOX's export. Each server has 16 clients, which run on the same cores.
"""

import argparse
import asyncio
import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from .photo_race import yolox_boxes

CLIENTS = 16
PORT = 8765


def peer() -> Any:
    """What uvicorn serves."""
    import cv2
    import numpy as np
    import onnxruntime
    from fastapi import Body, FastAPI

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = int(os.environ["PEER_THREADS"])
    session = onnxruntime.InferenceSession(os.environ["PEER_MODEL"], options)
    name, side = session.get_inputs()[0].name, session.get_inputs()[0].shape[-1]
    cells = np.array([(x, y, step) for step in (8, 16, 32) for y in range(side // step) for x in range(side // step)])
    app = FastAPI()

    @app.post("/predict")
    def predict(body: bytes = Body(media_type="image/jpeg")) -> dict[str, Any]:
        photo = cv2.imdecode(np.frombuffer(body, np.uint8), cv2.IMREAD_COLOR)
        scale = side / max(photo.shape[:2])
        small, padded = cv2.resize(photo, None, fx=scale, fy=scale), np.full((side, side, 3), 114, np.uint8)
        padded[: small.shape[0], : small.shape[1]] = small
        rows = session.run(None, {name: cv2.dnn.blobFromImage(padded)})[0][0]
        return {"detections": yolox_boxes(rows, cells, scale)}

    return app


async def post_all(photos: list[bytes]) -> None:
    async def client(own: list[bytes]) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", PORT)
        for photo in own:
            head = "POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: image/jpeg\r\n"
            writer.write(f"{head}Content-Length: {len(photo)}\r\n\r\n".encode() + photo)
            answer = (await reader.readuntil(b"\r\n\r\n")).lower()
            assert answer.startswith(b"http/1.1 200"), answer
            await reader.readexactly(int(answer.split(b"content-length:")[1].split()[0]))
        writer.close()

    await asyncio.gather(*(client(photos[i::CLIENTS]) for i in range(CLIENTS)))


def rate_of_server(command: list[str], photos: list[bytes], **environment: str) -> float:
    with subprocess.Popen(command, env={**os.environ, **environment}, stdout=subprocess.DEVNULL) as server:
        while server.poll() is None:
            try:
                asyncio.run(post_all(photos[: 2 * CLIENTS]))
                break
            except ConnectionError:
                time.sleep(0.2)
        start = time.perf_counter()
        asyncio.run(post_all(photos))
        server.terminate()
        return len(photos) / (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("net", "model", "photos"):
        parser.add_argument(name)
    net, model, folder = vars(parser.parse_args()).values()
    photos = [path.read_bytes() for path in sorted(Path(folder).glob("*.jpg"))]
    start = time.perf_counter()
    subprocess.run([net, "test", model, folder, "--json"], check=True, capture_output=True)
    print(f"{len(photos) / (time.perf_counter() - start):7.1f} photos/s  net test")
    print(f"{rate_of_server([net, 'serve', model, '--port', str(PORT)], photos):7.1f} photos/s  net serve")
    uvicorn = [sys.executable, "-m", "uvicorn", "--factory", "bench.jobs.serve_race:peer", "--port", str(PORT)]
    for threads in ("0", "1"):
        rate = rate_of_server([*uvicorn, "--log-level", "error"], photos, PEER_MODEL=model, PEER_THREADS=threads)
        print(f"{rate:7.1f} photos/s  FastAPI, with intra_op_num_threads={threads}")


if __name__ == "__main__":
    main()
