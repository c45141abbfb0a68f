"""The JavaScript module, as `npm pack` packages it, in Node.js and in Chromium."""

import functools
import http.server
import json
import shutil
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.ports.conftest import CASES, assert_close, run

PACKAGE = Path("build/wasm/package").absolute()


@pytest.fixture(scope="module")
def project(models):
    """The models' folder, with the package installed in it."""
    (models / "package.json").write_text('{"type": "module"}')
    archive = run("npm", "pack", "--silent", PACKAGE, cwd=models).strip()
    run("npm", "install", "--offline", "--no-audit", f"./{archive}", cwd=models)
    shutil.copy(Path(__file__).parent / "describe.js", models)
    shutil.copytree(PACKAGE, models / "example")
    return models


def in_node(project, expression):
    script = f"""import {{ readFileSync as read }} from "fs";
        import {{ load }} from "dusknet";
        import {{ describe }} from "./describe.js";
        const failure = async (work) => {{ try {{ await work(); }} catch (error) {{ return error.message; }} }};
        console.log(JSON.stringify({expression}));"""
    return json.loads(run("node", "--input-type=module", "--eval", script, cwd=project))


@pytest.fixture(scope="module")
def page(project):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=project)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        fake_camera = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]
        opened = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=fake_camera).new_page()
        faults = []
        opened.on("pageerror", faults.append)
        opened.on("request", lambda one: one.url.startswith(("http://127.0.0.1", "data:")) or faults.append(one.url))
        opened.goto(f"http://127.0.0.1:{server.server_port}/example/")
        yield opened
        server.shutdown()
        assert not faults


def test_the_engine_is_small():
    assert (PACKAGE / "engine.wasm").stat().st_size < 2_000_000


@pytest.mark.parametrize(("name", "call"), CASES)
def test_node_gives_the_native_results(project, native, name, call):
    found = in_node(project, f'await describe(load, read("{name}.safetensors"), "{call}", read("pixels"))')
    assert_close(found, native[name, call])


@pytest.mark.parametrize(("name", "call"), CASES)
def test_chromium_gives_the_native_results(page, native, name, call):
    found = page.evaluate(f"""async () => {{
        const [{{ load }}, {{ describe }}] = await Promise.all([import("./dusknet.js"), import("/describe.js")]);
        const pixels = new Uint8Array(await (await fetch("/pixels")).arrayBuffer());
        return describe(load, "/{name}.safetensors", "{call}", pixels);
    }}""")
    assert_close(found, native[name, call])


@pytest.mark.parametrize(
    ("work", "cause"),
    [
        ('load(read("describe.js"))', "not a model file"),
        ('load(read("detector.safetensors").subarray(0, 9000))', "cut off"),
        ('load(read("detector.safetensors"), {width: 12000, height: 12000})', "memory"),
        ("model.predict({data: new Uint8Array(7), width: 2, height: 2})", "no image of 2x2"),
        ("model.predict({data: new Uint8Array(3), width: 1, height: 1}, {overlap: 2})", "from 0 to 1"),
        ("model.predict({data: new Uint8Array(3), width: 1, height: 1}, {thresh: 1})", "no option thresh"),
        ('load("detector.safetensors")', "give its bytes"),
        ("model.run([1, 2])", "but 2 were given"),
        ("(model.free(), model.run([]))", "has been freed"),
    ],
)
def test_a_mistake_throws_its_cause(project, work, cause):
    opened = 'load(read("detector.safetensors"))'
    assert cause in in_node(project, f"await {opened}.then((model) => failure(() => {work}))")


def test_typescript_knows_the_types(project):
    (project / "typed.ts").write_text("""import { load } from "dusknet";
        load("model.safetensors").then((model) => {
            const [best] = model.predict(new ImageData(1, 1)).results;
            const name: string = best.name;
            // @ts-expect-error
            const box: string = best.box;
        });""")
    run("tsc", "--strict", "--noEmit", "--target", "es2020", "--moduleResolution", "node", "typed.ts", cwd=project)


def test_the_page_runs_a_model_on_a_photo_and_on_the_camera(page, project, native):
    page.set_input_files("#files", project / "describe.js")
    expect(page.locator("#status.failed")).to_contain_text("not a model file")
    page.set_input_files("#files", [project / "classifier.safetensors", project / "outlines/valid/0.png"])
    best = native["classifier", "predict"]["results"][0]
    expect(page.locator("#results li").first).to_have_text(f"{100 * best['probability']:.1f}% {best['name']}")
    for name in ["masks", "keypoints", "rotated", "segmenter"]:
        page.set_input_files("#files", project / f"{name}.safetensors")
        expect(page.locator("#status")).to_contain_text("That took")
    page.click("#camera")
    expect(page.locator("#picture")).to_have_attribute("width", "640")
    page.click("#camera")
    expect(page.locator("#camera")).to_have_text("Start the camera")
