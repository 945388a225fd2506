"""The report in Chromium: on a desk, on a phone, in the dark and on paper. Always mailed alone."""

import io
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
import xarray as xr
from PIL import Image
from playwright.sync_api import expect, sync_playwright

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH"),
]
LOW, HIGH = (158, 202, 232), (253, 240, 208)  # the colours of the phases
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
# Where a point of the parameters lies in the plot, in pixels.
PIXEL = """(frame, [x, y]) => {
    const view = Bokeh.index.roots.find((view) => view.frame && frame.contains(view.el)).frame;
    return { x: view.x_scale.compute(x), y: view.y_scale.compute(y) };
}"""
# The places of the vertical axis's ticks, by their labels.
TICKS = """(frame) => {
    const [axis] = Bokeh.index.roots.find((v) => v.frame && frame.contains(v.el)).model.left;
    return Object.fromEntries([...axis.major_label_overrides].map(([at, text]) => [text, at]));
}"""


@pytest.fixture(scope="module")
def opened(finished, tmp_path_factory):
    """Opens the page, and holds it to no error and no request."""
    path = shutil.copy(finished.report.path, tmp_path_factory.mktemp("mail"))
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

    @contextmanager
    def opened(**options):
        page, requests, errors = browser.new_page(offline=True, **options), [], []
        page.set_default_timeout(60_000)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        # The page's own policy would block a request, and say so here.
        page.on("console", lambda line: line.type in ("error", "warning") and errors.append(line))
        page.goto(f"file://{path}")
        if options.get("java_script_enabled", True):
            wait(page)
        yield page
        page.close()
        assert not errors
        assert [url for url in requests if not url.startswith("data:")] == [f"file://{path}"]

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        yield opened


def wait(page):
    expect(page.locator(".waiting, [aria-busy=true]")).to_have_count(0, timeout=60_000)


def choose(explorer, **choices):
    for name, label in choices.items():
        explorer.locator(f"select[name={name}]").select_option(label=label)
    wait(explorer.page)


def pixel(explorer, x, y):
    return explorer.locator(".plot").evaluate(PIXEL, [x, y])


def picture(element):
    return np.array(Image.open(io.BytesIO(element.screenshot())).convert("RGB"))


def colours(explorer, *points):
    shot = picture(explorer.locator(".plot"))
    places = (pixel(explorer, *point) for point in points)
    return [tuple(shot[round(at["y"]), round(at["x"])].tolist()) for at in places]


def readout(explorer, first_line):
    expect(explorer.locator(".readout")).to_contain_text(first_line)
    lines = explorer.locator(".readout").inner_text().splitlines()[1:]
    return dict(line.partition(" (")[0].rsplit(" = ", 1) for line in lines)


def test_on_a_desk(opened, finished):
    folder = finished.study.results / "plane"
    theory, simulation = (xr.open_zarr(folder / f"{name}.zarr") for name in ("theory", "simulate"))
    with opened(viewport={"width": 1280, "height": 800}) as page:
        assert page.locator("#finding").bounding_box()["y"] < 200
        assert page.locator("#injected").count() == 0
        assert all(page.eval_on_selector_all("img", "all => all.map(image => image.naturalWidth)"))
        plane, line = page.locator(".explorer").all()[:2]
        plot = plane.locator(".plot")
        ticks = plot.evaluate(TICKS)
        infinity = ticks.pop("∞")
        assert ticks == {"0.5": 0.5, "1": 1, "1.5": 1.5, "2": 2}
        assert plane.locator(".fixed").inner_text() == "With shift = 0.5."

        # The phase changes at x·cap/(1 + cap) = 2.5 with the weak drive, and 1.25 with the strong.
        near = [(4.4, 1.05), (5.3, 1.05), (2.2, infinity), (3.1, infinity)]
        assert colours(plane, *near) == [LOW, HIGH, LOW, HIGH]
        assert max(colours(plane, (2.5, infinity))[0]) < 160  # the boundary
        plane.locator("[name=_boundaries]").uncheck()
        wait(page)
        assert min(colours(plane, (2.5, infinity))[0]) > 150
        choose(plane, drive="strong")
        assert colours(plane, *near) == 4 * [HIGH]
        assert colours(line, (4.8, 1.5), (5.2, 1.5)) == [LOW, HIGH]

        plot.hover(position=pixel(plane, 11, infinity))
        shown, at = readout(plane, "cap = ∞"), theory.sel(drive="strong", cap=np.inf).isel(x=6)
        for name in ("x", "level", "tiny"):
            assert float(shown[name]) == pytest.approx(float(at[name]), rel=1e-5, abs=0)
        plot.hover(position=pixel(plane, 30, 1))
        shown = readout(plane, "simulate, d = 400")
        at = simulation.sel(drive="strong", x=30, cap=1, d=400)
        mean, error = map(float, shown["level"].split(" ± "))
        assert mean == pytest.approx(float(at.level_mean), rel=1e-5)
        assert error == pytest.approx(float(at.level_sem), rel=0.05)
        assert "disagrees" in plane.locator(".readout").inner_text()
        assert colours(plane, (20, 1), (20, 0.5)) == [(17, 17, 17), (0, 114, 178)]  # stuck, solved

        # `tiny` rises with x, from the dark end of the colours to the light, and then ends.
        choose(plane, _shown="tiny")
        assert colours(plane, (2.1, 1.3), (36, 1.3), (48, 1.3)) == [
            (68, 1, 84),
            (253, 231, 36),
            (228, 228, 228),
        ]

        before, box = pixel(plane, 10, 1), plot.bounding_box()
        for point, press in [((3, 1.8), page.mouse.down), ((12, 0.7), page.mouse.up)]:
            at = pixel(plane, *point)
            page.mouse.move(box["x"] + at["x"], box["y"] + at["y"], steps=3)
            press()
        expect(plane.get_by_role("button")).to_be_visible()
        assert pixel(plane, 10, 1)["x"] > before["x"] + 50
        plane.get_by_role("button").click()
        wait(page)
        assert pixel(plane, 10, 1) == pytest.approx(before)


def test_on_a_phone(opened):
    with opened(**PHONE) as page:
        page.locator(".unfold").first.tap()
        assert page.evaluate("[innerWidth, document.documentElement.scrollWidth]") == [390, 390]
        plane = page.locator(".explorer").first
        plane.locator(".plot").tap(position=pixel(plane, 50, 0.5))
        shown = readout(plane, "x = 50")
        assert (shown["cap"], float(shown["level"])) == ("0.5", pytest.approx(50 / 3 + 0.5, 1e-5))

        # A swipe over the diagram scrolls the page.
        box, start = plane.locator(".plot").bounding_box(), page.evaluate("scrollY")
        touch = page.context.new_cdp_session(page)
        for step, kind in enumerate(["touchStart", *4 * ["touchMove"], "touchEnd"]):
            finger = {"x": 200, "y": box["y"] + 250 - 40 * step}
            points = [] if kind == "touchEnd" else [finger]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        page.wait_for_function(f"() => scrollY > {start + 50}")


@pytest.mark.parametrize("scheme", ["forced dark", "high contrast"])
def test_in_the_dark(opened, scheme):
    contrast = {"forced_colors": "active", "color_scheme": "dark"}
    with opened(**contrast if scheme == "high contrast" else {"color_scheme": "null"}) as page:
        if scheme == "forced dark":
            session = page.context.new_cdp_session(page)
            session.send("Emulation.setAutoDarkModeOverride", {"enabled": True})
        assert np.median(picture(page.locator("h1"))) < 50
        plane = page.locator(".explorer").first
        # The tick labels lie left of the frame and under it: dark letters on white.
        shot, corner = picture(plane.locator(".plot")), pixel(plane, 2, 0.25)
        for margin in (shot[:, :50], shot[round(corner["y"]) + 20 :]):
            assert np.median(margin) == 255
            assert np.count_nonzero(margin.max(axis=-1) < 100) > 50
        assert colours(plane, (2.2, 1.3)) == [LOW]
        assert tuple(picture(page.locator(".swatch").first)[7, 7]) == LOW
        assert np.median(picture(page.locator("img").first)) == 255


def test_on_paper(opened):
    # The width of A4 within its margins.
    with opened(viewport={"width": 680, "height": 1000}, color_scheme="dark") as page:
        table = page.locator(".comparison").first
        assert table.locator("tbody tr:visible").count() == 10
        assert "Show 6 more rows. The table has 16 rows." in table.inner_text()
        page.emulate_media(media="print")
        assert table.locator("tbody tr:visible").count() == 16
        assert "Show 6" not in table.inner_text()
        assert np.median(picture(table)) == 255
        edges = "all => all.map(each => each.getBoundingClientRect().right)"
        assert max(page.eval_on_selector_all("table, img, .plot, pre", edges)) <= 680


def test_files_and_rows_need_no_javascript(opened, finished):
    with opened(java_script_enabled=False) as page:
        assert (
            "needs a browser that runs JavaScript" in page.locator(".explorer").first.inner_text()
        )
        table = page.locator(".comparison").first
        table.locator(".unfold").click()
        assert table.locator("tbody tr:visible").count() == 16
        saved = {}
        for link in (table.locator(".file"), page.locator("figure .file").first):
            with page.expect_download() as download:
                link.click()
            saved[download.value.suggested_filename] = download.value.path().read_bytes()
    assert len(saved["plane_simulate_agreement.csv"].splitlines()) == 17
    assert (
        saved["plane_line.pdf"] == (finished.study.results / "plane/figures/line.pdf").read_bytes()
    )
