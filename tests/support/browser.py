"""Debian's Chromium, and the viewer in it as a user works it: by mouse, keys and what shows."""
import json
import os
import shutil
from pathlib import Path
from typing import Any

from selenium.webdriver.chrome.options import Options
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.chrome.webdriver import WebDriver

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--disable-smooth-scrolling",
         "--host-resolver-rules=MAP * ~NOTFOUND"]
SHIFT = 8
KEY_CODES = {"Enter": 13, "Escape": 27}

READY = """
    const done = arguments[0];
    (function poll() {
        if (document.body.dataset.state) done(document.body.dataset.state);
        else setTimeout(poll, 10);
    })();"""
FIND = """
    const found = [...document.querySelectorAll(arguments[0])].find((node) =>
        (node.querySelector('.text') ?? node).textContent.startsWith(arguments[1]));
    found?.scrollIntoView({block: 'nearest'});
    return found?.getBoundingClientRect().toJSON();"""


def _program(name: str) -> str:
    path = shutil.which(name)
    assert path, f"{name} is not installed: run `make deps`"
    return path


class Browser:
    """One tab. Times are nanoseconds since the trace's start, and points are in the window."""

    def __init__(self, width: int = 1440, height: int = 1100, scale: float = 1) -> None:
        options: Any = Options()
        options.binary_location = _program("chromium")
        for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
        self.driver: Any = WebDriver(service=Service(_program("chromedriver")), options=options)
        self.driver.set_script_timeout(120)
        self.resize(width, height, scale)

    def close(self) -> None:
        self.driver.quit()

    def devtools(self, method: str, **parameters: Any) -> Any:
        return self.driver.execute_cdp_cmd(method, parameters)

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        self.devtools("Emulation.setDeviceMetricsOverride", width=width, height=height,
                      deviceScaleFactor=scale, mobile=False)

    def open(self, page: Path) -> str:
        """Returns "ready" or "failed"."""
        self.driver.get(page.resolve().as_uri())
        return str(self.driver.execute_async_script(READY))

    def run(self, script: str, *arguments: Any) -> Any:
        return self.driver.execute_script(script, *arguments)

    def painted(self) -> None:
        self.driver.execute_async_script("requestAnimationFrame(() => setTimeout(arguments[0]))")

    def errors(self) -> list[str]:
        """Exceptions and refused loads since the last call."""
        return [entry["message"] for entry in self.driver.get_log("browser")
                if entry["level"] == "SEVERE"]

    def requests(self) -> list[str]:
        """The addresses asked for since the last call."""
        messages = (json.loads(entry["message"])["message"]
                    for entry in self.driver.get_log("performance"))
        return [message["params"]["request"]["url"] for message in messages
                if message["method"] == "Network.requestWillBeSent"]

    # What the page shows.

    def texts(self, selector: str) -> list[str]:
        return list(self.run("return [...document.querySelectorAll(arguments[0])]"
                             ".map((node) => node.textContent)", selector))

    def text(self, selector: str) -> str:
        return self.texts(selector)[0]

    def fields(self) -> dict[str, str]:
        return dict(zip(self.texts("#content dt"), self.texts("#content dd")))

    def table(self, heading: str) -> list[list[str]]:
        """The rows of the table whose first heading this is."""
        return list(self.run("""
            const table = [...document.querySelectorAll('#content table')]
                .find((node) => node.rows[0].cells[0].textContent === arguments[0]);
            return [...table?.tBodies[0].rows ?? []]
                .map((row) => [...row.cells].map((cell) => cell.textContent));""", heading))

    def shown(self) -> tuple[float, float]:
        times = self.run("return {...document.getElementById('shown').dataset}")
        return float(times["from"]), float(times["to"])

    def box(self, selector: str, text: str = "") -> dict[str, float]:
        """Of the first such element whose text starts so, once it is scrolled into sight."""
        found = self.run(FIND, selector, text)
        assert found, f"no {selector} starts with {text!r}: {self.texts(selector)}"
        return dict(found)

    def point(self, track: str, time: float, down: float = 10) -> tuple[float, float]:
        """At a time, `down` pixels below the top of a track."""
        top = self.box(".track", track)["top"]
        canvas = self.box("#tracks")
        start, end = self.shown()
        return canvas["left"] + canvas["width"] * (time - start) / (end - start), top + down

    def pixel(self, point: tuple[float, float]) -> tuple[int, ...]:
        """Red, green, blue and alpha of what is drawn over the tracks there."""
        self.painted()
        return tuple(self.run("""
            const canvas = document.getElementById('tracks');
            const {left, top} = canvas.getBoundingClientRect();
            const [x, y] = [arguments[0] - left, arguments[1] - top];
            return [...canvas.getContext('2d')
                .getImageData(x * devicePixelRatio, y * devicePixelRatio, 1, 1).data];""", *point))

    # What the user does.

    def mouse(self, kind: str, point: tuple[float, float], **more: Any) -> None:
        self.devtools("Input.dispatchMouseEvent", type=kind, x=point[0], y=point[1], **more)

    def hover(self, point: tuple[float, float]) -> None:
        self.mouse("mouseMoved", point)
        self.painted()

    def drag(self, start: tuple[float, float], end: tuple[float, float],
             modifiers: int = 0) -> None:
        self.mouse("mousePressed", start, button="left", clickCount=1, modifiers=modifiers)
        if end != start:
            self.mouse("mouseMoved", end, button="left", buttons=1, modifiers=modifiers)
        self.mouse("mouseReleased", end, button="left", clickCount=1, modifiers=modifiers)
        self.painted()

    def click(self, point: tuple[float, float]) -> None:
        self.drag(point, point)

    def click_on(self, selector: str, text: str = "") -> None:
        box = self.box(selector, text)
        self.click((box["left"] + min(box["width"] / 2, 60), box["top"] + box["height"] / 2))

    def wheel(self, point: tuple[float, float], down: float, right: float = 0) -> None:
        self.mouse("mouseWheel", point, deltaX=right, deltaY=down)
        self.painted()

    def key(self, kind: str, key: str, modifiers: int = 0) -> None:
        self.devtools("Input.dispatchKeyEvent", type=kind, key=key, modifiers=modifiers,
                      code=f"Key{key.upper()}" if len(key) == 1 and key.isalpha() else key,
                      windowsVirtualKeyCode=KEY_CODES.get(key, 0))

    def press(self, key: str, modifiers: int = 0) -> None:
        self.key("keyDown", key, modifiers)
        self.key("keyUp", key, modifiers)
        self.painted()

    def type(self, text: str) -> None:
        self.devtools("Input.insertText", text=text)
        self.painted()
