from playwright.sync_api import expect

from .conftest import PHOTO, Server

DROP = """bytes => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([new Uint8Array(bytes)], "photo.png"));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""


def test_a_dropped_photo_is_shown_and_follows_the_threshold(page, server):
    page.goto(server.url)
    expect(page.locator("h1")).to_have_text("mnist")
    page.evaluate(DROP, list(PHOTO.read_bytes()))
    expect(page.locator("#results tr")).to_have_count(5)
    expect(page.locator("#results td").first).to_have_text("<script>window.hit=1</script>")
    expect(page.locator("#drawing")).to_have_js_property("naturalWidth", 28)
    page.locator("#threshold").fill("0.5")
    expect(page.locator("#results tr")).to_have_count(1)
    page.evaluate(DROP, list(b"no photo"))
    expect(page.locator("#status")).to_contain_text("upload")


def test_the_page_asks_for_the_token(page, run):
    with Server(run / "mnist.safetensors", token="secret") as server:
        page.goto(server.url)
        page.get_by_label("Token").fill("secret")
        page.keyboard.press("Enter")
        page.locator("#file").set_input_files(PHOTO)
        expect(page.locator("#results tr")).to_have_count(5)


def test_the_report_stands_alone(page, run):
    page.goto((run / "mnist_report.html").as_uri())
    expect(page.locator("h2").nth(3)).to_have_text("The worst results")
    expect(page.get_by_role("cell", name="<script>window.hit=1</script>")).to_be_visible()
    assert page.locator("script").count() == 0
    widths = page.locator("img").evaluate_all("all => all.map(one => one.naturalWidth)")
    assert len(widths) >= 18 and min(widths) >= 112
