"""A page as a reader sees it, in Chromium."""

import shutil
from dataclasses import dataclass

import pytest
from playwright.sync_api import sync_playwright

WIDTH = 1200
OFFLINE = "--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"
LOOK = """() => {
  const all = selector => [...document.querySelectorAll(selector)];
  const named = element => `${element.localName}: ${element.textContent.trim().slice(0, 60)}`;
  const outside = ({left, right}) => left < -1 || right > document.documentElement.clientWidth + 1;
  return {
    text: document.body.innerText,
    headings: all("h1, h2, h3").map(heading => heading.innerText),
    scrolling: all("html, body, body *").filter(e => e.clientWidth && e.scrollWidth > e.clientWidth + 1).map(named),
    sticking_out: all("body *").filter(e => outside(e.getBoundingClientRect())).map(named),
    images: all("img").length,
    broken: all("img").filter(image => !image.naturalWidth).map(image => image.alt),
    scales: all("img").filter(image => image.naturalWidth).map(image => image.width / image.naturalWidth),
    scripts: all("script").map(script => script.outerHTML),
  };
}"""


@dataclass
class Seen:
    text: str
    headings: list[str]
    scrolling: list[str]  # elements that are narrower than their content, each as "tag: its first words"
    sticking_out: list[str]  # of the window
    images: int
    broken: list[str]  # the alternative text of each image that does not load
    scales: list[float]  # of the others: the shown width over the natural one
    scripts: list[str]
    dialogs: list[str]


def inspect(path, screenshot=None):
    """Open an HTML file in a window of WIDTH pixels."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    dialogs = []

    def dismiss(dialog):
        dialogs.append(dialog.message)
        dialog.dismiss()

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=OFFLINE) as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": 900}, offline=True)
        page.on("dialog", dismiss)
        page.goto(path.absolute().as_uri())
        if screenshot:
            page.screenshot(path=screenshot, full_page=True)
        return Seen(**page.evaluate(LOOK), dialogs=dialogs)
