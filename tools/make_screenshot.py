"""Make docs/report.png: the top of the bundled decoder's report, with one firing selected.

Needs the `test` extra and Chromium. Run it on a quiet machine, since the picture shows real times.
"""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import sync_playwright

from flowrt.profile import write_html

TARGET = Path(__file__).parents[1] / "docs" / "report.png"
WIDTH = 1200

#: Selects the longest firing in the middle of the run that waited for a token and sent one on.
SELECT = """async () => {
    const { timeline } = await import("main.js");
    const { firings, view, report } = timeline;
    const [index] = [...firings.node.keys()]
        .filter((i) => Math.abs(firings.start[i] / view.extent - 0.6) < 0.2)
        .filter((i) => report.timeline.links[firings.link[i]] === "token" && firings.isCritical[i])
        .filter((i) => firings.consumers(i).length)
        .sort((a, b) => firings.duration[b] - firings.duration[a]);
    timeline.goTo(index);
    view.center(firings.start[index], 10 * firings.duration[index]);
    await new Promise(requestAnimationFrame);
}"""


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        trace, report = Path(folder, "mpeg4.trace"), Path(folder, "report.html")
        run = [sys.executable, "-m", "flowrt", "run", "apps/mpeg4", "--trace", trace]
        subprocess.run(run, check=True)
        write_html(trace, report)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": WIDTH, "height": 1400}, color_scheme="light")
        page.goto(report.as_uri())
        page.wait_for_selector("body.ready")
        page.evaluate(SELECT)
        height = page.evaluate("document.querySelector('#timeline').getBoundingClientRect().bottom")
        picture = page.screenshot(clip={"x": 0, "y": 0, "width": WIDTH, "height": height + 10})
    few_colors = Image.open(io.BytesIO(picture)).quantize(256, kmeans=3)
    few_colors.save(TARGET, optimize=True)


if __name__ == "__main__":
    main()
