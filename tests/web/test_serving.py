import json
import random
import signal
import socket
import struct
import subprocess
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .conftest import NET, PHOTO, Server, net


def form(*parts):
    body = b"".join(b"--edge\r\nContent-Disposition: form-data; %s\r\n\r\n%s\r\n" % part for part in parts)
    return {"body": body + b"--edge--\r\n", "Content_Type": "multipart/form-data; boundary=edge"}


def head(length, path="/predict"):
    return f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n".encode()


def test_the_answer_is_that_of_test(server, run):
    expected = json.loads(net("test", run / "mnist.safetensors", PHOTO, "--json", "--top", "2"))
    status, text = server.ask("POST", "/predict?top=2", PHOTO.read_bytes())
    assert (status, json.loads(text)) == (200, {**expected, "image": "upload"})
    status, text = server.ask("POST", "/predict?top=2", **form((b'name="a"; filename="7.png"', PHOTO.read_bytes())))
    assert (status, json.loads(text)) == (200, {**expected, "image": "7.png"})
    assert json.loads(server.ask("GET", "/model")[1])["input_shape"] == [1, 28, 28]
    assert server.ask("GET", "/health")[0] == 200


def test_each_client_gets_its_own_answer(server):
    def guess(path):
        return server.ask("POST", "/predict?top=1", path.read_bytes())[1]

    photos = sorted(PHOTO.parent.glob("*.png"))
    expected = [json.loads(guess(path))["predictions"][0]["class"] for path in photos]
    with ThreadPoolExecutor(16) as pool:
        assert [json.loads(text)["predictions"][0]["class"] for text in pool.map(guess, photos * 20)] == expected * 20
    assert len(set(expected)) > 5


def test_tables_and_text_are_served(tmp_path):
    net("train", "cfg/penguins.cfg", "--out", tmp_path, "--set", "epochs=1")
    table = Path("data/penguins/penguins.csv")
    with Server(tmp_path / "penguins.safetensors") as server:
        expected = net("test", tmp_path / "penguins.safetensors", table, "--json").replace(str(table), "upload")
        first, *rest = server.ask("POST", "/predict", table.read_bytes())[1].splitlines()
        assert rest == expected.splitlines()[1:] and "missing cells" in json.loads(first)["warnings"][0]
        assert server.ask("POST", "/predict", b"a,b\n1,2\n")[0] == 400
    net("train", "cfg/lstm.cfg", "--data", "docs/cfg.md", "--out", tmp_path, "--set", "max_batches=1")
    with Server(tmp_path / "lstm.safetensors") as server:
        assert json.loads(server.ask("POST", "/predict?length=20", b"The")[1])["text"]
        assert server.ask("POST", "/predict?length=20000", b"The")[0] == 413


def test_faults_are_named(server):
    size = b"IHDR" + struct.pack(">IIBBBBB", 9000, 9000, 8, 0, 0, 0, 0)
    huge = PHOTO.read_bytes()[:12] + size + struct.pack(">I", zlib.crc32(size)) + PHOTO.read_bytes()[33:]
    for status, cause, path, request in [
        (400, "damaged", "/predict", {"body": PHOTO.read_bytes()[:60]}),
        (400, "upload", "/predict", {"body": str(PHOTO.resolve())}),
        (400, "no option labels", "/predict?labels=out", {"body": PHOTO.read_bytes()}),
        (400, "thresh", "/predict?thresh=7", {"body": PHOTO.read_bytes()}),
        (400, "not a file", "/predict", form((b'name="top"', b"2"))),
        (413, "megapixels", "/predict", {"body": huge}),
        (413, "32 MB", "/predict", {"body": bytes(40 << 20)}),
        (413, "32 MB", "/predict", {"body": iter([bytes(1 << 20)] * 40)}),
        (404, "/predict", "/../README.md", {}),
        (405, "GET", "/model", {}),
        (403, "Host", "/predict", {"Host": "example.com"}),
        (403, "Origin", "/predict", {"Origin": "http://localhost:1"}),
    ]:
        answer = server.ask("POST", path, **request)
        assert answer[0] == status and cause in json.loads(answer[1])["error"], (path, answer)


def test_a_token_is_needed_beyond_loopback(run):
    refused = subprocess.run(
        [NET, "serve", run / "mnist.safetensors", "--host", "0.0.0.0"], capture_output=True, text=True, env={}
    )
    assert refused.returncode == 2 and "DUSKNET_TOKEN" in refused.stderr
    with Server(run / "mnist.safetensors", token="secret") as server:
        for given in ("", "secret", "Bearer secre", "Bearer secretsecret", "Basic secret"):
            assert server.ask("POST", "/predict", PHOTO.read_bytes(), Authorization=given)[0] == 401
        assert server.ask("GET", "/model")[0] == 401
        assert server.ask("POST", "/predict", PHOTO.read_bytes(), Authorization="Bearer secret")[0] == 200


def test_slow_clients_hold_up_nobody(server):
    slow = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(200)]
    for one in slow:
        one.sendall(head(1000) + b"x")
    assert server.ask("POST", "/predict", PHOTO.read_bytes())[0] == 200
    for one in slow:
        one.close()


def test_a_full_queue_gives_503(run):
    """The server is paused while the requests are sent, so they come all at once."""
    size = b"P5 3000 3000 255\n"
    with Server(run / "mnist.safetensors") as server:
        clients = [socket.create_connection(("127.0.0.1", server.port)) for _ in range(101)]
        clients[0].sendall(head(len(size) + 9_000_000, "/predict?draw=1") + size + bytes(9_000_000))
        server.process.send_signal(signal.SIGSTOP)
        for one in clients[1:]:
            one.sendall(head(len(PHOTO.read_bytes()), "/predict?draw=1") + PHOTO.read_bytes())
        server.process.send_signal(signal.SIGCONT)
        statuses = [one.recv(12)[9:] for one in clients]
    assert set(statuses) == {b"200", b"503"} and statuses.count(b"200") >= 64


def test_sigterm_finishes_the_request_in_hand(run):
    photo = PHOTO.read_bytes()
    with Server(run / "mnist.safetensors") as server, socket.create_connection(("127.0.0.1", server.port)) as client:
        client.sendall(head(len(photo)).replace(b"\r\n\r\n", b"\r\nExpect: 100-continue\r\n\r\n"))
        assert b"100" in client.recv(100)
        server.process.terminate()
        while server.process.poll() is None and socket.socket().connect_ex(("127.0.0.1", server.port)) == 0:
            pass
        client.sendall(photo)
        assert client.recv(12).endswith(b"200")
        server.process.wait(60)


def test_memory_is_flat_over_ten_thousand_bad_requests(server):
    chance, photo = random.Random(1), PHOTO.read_bytes()

    def send_bad(count):
        for _ in range(count):
            sound = bytearray(
                chance.choice([head(len(photo)) + photo, head(10**10), head(9, "/predict?top=x") + bytes(9)])
            )
            for _ in range(3):
                sound[chance.randrange(len(sound))] = chance.randrange(256)
            with socket.create_connection(("127.0.0.1", server.port)) as client:
                client.sendall(sound[: chance.randrange(len(sound) // 2, 2 * len(sound))])
                client.shutdown(socket.SHUT_WR)
                client.recv(100)

    send_bad(1000)
    before = server.megabytes()
    send_bad(10_000)
    assert server.megabytes() - before < 3
    assert server.ask("POST", "/predict", photo)[0] == 200
