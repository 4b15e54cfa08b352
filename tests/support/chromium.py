"""Debian's Chromium, driven through its DevTools protocol."""
import os
import shutil
from pathlib import Path
from typing import Any

from selenium.webdriver.chrome.options import Options
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.chrome.webdriver import WebDriver

from .browser import Browser, Point

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update",
         "--disable-dev-shm-usage", "--disable-smooth-scrolling",
         "--host-resolver-rules=MAP * ~NOTFOUND"]
KEY_CODES = {"Tab": 9, "Enter": 13, "Escape": 27}
MOUSE_EVENTS = {"down": "mousePressed", "move": "mouseMoved", "up": "mouseReleased"}


def _program(name: str) -> str:
    path = shutil.which(name)
    assert path, f"{name} is not installed: run `make deps`"
    return path


class Chromium(Browser):
    def __init__(self, width: int = 1440, height: int = 1100, scale: float = 1) -> None:
        options: Any = Options()
        options.binary_location = _program("chromium")
        for flag in FLAGS + (["--no-sandbox"] if os.geteuid() == 0 else []):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        self._driver: Any = WebDriver(service=Service(_program("chromedriver")), options=options)
        self._driver.set_script_timeout(120)
        self._pressed = False
        self.name = f"Chromium {self._driver.capabilities['browserVersion']}"
        self.resize(width, height, scale)

    def _devtools(self, method: str, **parameters: Any) -> None:
        self._driver.execute_cdp_cmd(method, parameters)

    def close(self) -> None:
        self._driver.quit()

    def visit(self, address: str) -> None:
        self._driver.get(address)

    def run(self, script: str, *arguments: Any) -> Any:
        return self._driver.execute_script(script, *arguments)

    def wait_for(self, script: str, *arguments: Any) -> Any:
        return self._driver.execute_async_script(script, *arguments)

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        self._scale = scale
        self._devtools("Emulation.setDeviceMetricsOverride", width=width, height=height,
                       deviceScaleFactor=scale, mobile=False)

    def prefer_dark(self, dark: bool) -> None:
        self._devtools("Emulation.setEmulatedMedia", features=[
            {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}])

    def screenshot(self, path: Path) -> None:
        self._driver.save_screenshot(str(path))

    def errors(self) -> list[str]:
        return [entry["message"] for entry in self._driver.get_log("browser")
                if entry["level"] == "SEVERE"]

    def mouse(self, kind: str, point: Point, modifiers: int = 0) -> None:
        self._pressed = kind == "down" or (self._pressed and kind == "move")
        self._devtools("Input.dispatchMouseEvent", type=MOUSE_EVENTS[kind], x=point[0], y=point[1],
                       button="left" if self._pressed or kind == "up" else "none",
                       buttons=int(self._pressed), clickCount=int(kind != "move"),
                       modifiers=modifiers)

    def turn_wheel(self, point: Point, down: int) -> None:
        # The page gets the turn divided by the emulated density.
        self._devtools("Input.dispatchMouseEvent", type="mouseWheel", x=point[0], y=point[1],
                       deltaX=0, deltaY=down * self._scale)

    def key(self, kind: str, key: str, modifiers: int = 0) -> None:
        self._devtools("Input.dispatchKeyEvent", type=f"key{kind.title()}", key=key,
                       modifiers=modifiers, text="\r" if key == "Enter" else "",
                       code=f"Key{key.upper()}" if len(key) == 1 and key.isalpha() else key,
                       windowsVirtualKeyCode=KEY_CODES.get(key, 0))

    def insert(self, text: str) -> None:
        self._devtools("Input.insertText", text=text)
