"""Debian's Firefox, driven through its own Marionette protocol, since Debian has no geckodriver."""
import base64
import json
import os
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from .browser import ALT, SHIFT, Browser, Point
from .debian import unpacked

LIBRARIES = "usr/lib/x86_64-linux-gnu"
PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "network.proxy.type": 0,
               "network.connectivity-service.enabled": False, "general.smoothScroll": False,
               "layout.css.prefers-color-scheme.content-override": 1}
# As the WebDriver standard codes them.
KEYS = {"Tab": "\ue004", "Enter": "\ue006", "Escape": "\ue00c", "ArrowLeft": "\ue012",
        "ArrowUp": "\ue013", "ArrowRight": "\ue014", "ArrowDown": "\ue015"}
MODIFIERS = {SHIFT: "\ue008", ALT: "\ue00a"}

TAKE_ERRORS = """
    const errors = Services.console.getMessageArray().filter((message) =>
        message instanceof Ci.nsIScriptError && message.flags === message.errorFlag &&
        /^(file:|data|viewer\\/)/.test(message.sourceName));
    Services.console.reset();
    return errors.map(String);"""
RESIZE = """
    const [width, height, scale] = arguments;
    Services.prefs.setCharPref('layout.css.devPixelsPerPx', String(scale));
    for (const bound of ['min', 'max']) {
        gBrowser.selectedBrowser.style.setProperty(`${bound}-width`, `${width}px`);
        gBrowser.selectedBrowser.style.setProperty(`${bound}-height`, `${height}px`);
    }
    window.resizeTo(width + 100, height + 200);"""
RESIZED = """
    const [width, height, scale, done] = arguments;
    (function poll() {
        if (innerWidth === width && innerHeight === height && devicePixelRatio === scale) done();
        else setTimeout(poll, 10);
    })();"""


class Firefox(Browser):
    def __init__(self, width: int = 1440, height: int = 1100, scale: float = 1) -> None:
        root = unpacked("bookworm", ["firefox-esr"])
        self._home = tempfile.TemporaryDirectory(prefix="ringtap-firefox-")
        profile = Path(self._home.name)
        (profile / "user.js").write_text("".join(
            f"user_pref({json.dumps(name)}, {json.dumps(value)});\n"
            for name, value in PREFERENCES.items()))
        # The host's libraries come first, since its loader goes with its C library.
        self._process = subprocess.Popen(
            [root / "usr/lib/firefox-esr/firefox-esr", "--headless", "--marionette", "--no-remote",
             "--remote-allow-system-access", "--profile", profile],
            env={"PATH": os.defpath, "HOME": str(profile), "MOZ_HEADLESS_WIDTH": "4400",
                 "MOZ_HEADLESS_HEIGHT": "3000",
                 "LD_LIBRARY_PATH": f"/{LIBRARIES}:{root}/{LIBRARIES}"},
            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        try:
            self._stream = self._connect(profile / "MarionetteActivePort").makefile("rwb")
            self._receive()
            session = self._call("WebDriver:NewSession", timeouts={"script": 120_000})
            self.name = f"Firefox {session['capabilities']['browserVersion']}"
            self.visit("about:blank")
            self.resize(width, height, scale)
        except BaseException:
            self.close()
            raise

    def _connect(self, port_file: Path) -> socket.socket:
        deadline = time.monotonic() + 120
        while not (port_file.exists() and port_file.read_text()):
            assert self._process.poll() is None and time.monotonic() < deadline, (
                "Firefox did not start")
            time.sleep(0.1)
        return socket.create_connection(("127.0.0.1", int(port_file.read_text())), timeout=300)

    def _receive(self) -> Any:
        """A message is its length, a colon and JSON."""
        length = b""
        while (byte := self._stream.read(1)) != b":":
            assert byte, "Firefox closed the connection"
            length += byte
        return json.loads(self._stream.read(int(length)))

    def _call(self, command: str, **parameters: Any) -> Any:
        message = json.dumps([0, 0, command, parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, f"{command}: {error['message']}"
        return result

    def _run_in_browser(self, script: str, *arguments: Any) -> Any:
        """In the browser's own window, around the page."""
        self._call("Marionette:SetContext", value="chrome")
        try:
            return self.run(script, *arguments)
        finally:
            self._call("Marionette:SetContext", value="content")

    def _act(self, device: str, *actions: dict[str, Any]) -> None:
        self._call("WebDriver:PerformActions",
                   actions=[{"type": device, "id": device, "actions": actions}])

    def _hold(self, kind: str, modifiers: int) -> None:
        for bit, value in MODIFIERS.items():
            if modifiers & bit:
                self._act("key", {"type": kind, "value": value})

    def close(self) -> None:
        self._process.terminate()
        self._process.wait()
        self._home.cleanup()

    def visit(self, address: str) -> None:
        self._call("WebDriver:Navigate", url=address)

    def run(self, script: str, *arguments: Any) -> Any:
        return self._call("WebDriver:ExecuteScript", script=script, args=arguments)["value"]

    def wait_for(self, script: str, *arguments: Any) -> Any:
        return self._call("WebDriver:ExecuteAsyncScript", script=script, args=arguments)["value"]

    def resize(self, width: int, height: int, scale: float = 1) -> None:
        self._run_in_browser(RESIZE, width, height, scale)
        self.wait_for(RESIZED, width, height, scale)

    def prefer_dark(self, dark: bool) -> None:
        self._run_in_browser("Services.prefs.setIntPref(...arguments)",
                             "layout.css.prefers-color-scheme.content-override", int(not dark))

    def screenshot(self, path: Path) -> None:
        picture = self._call("WebDriver:TakeScreenshot", full=False)
        path.write_bytes(base64.b64decode(picture["value"]))

    def errors(self) -> list[str]:
        return list(self._run_in_browser(TAKE_ERRORS))

    def mouse(self, kind: str, point: Point, modifiers: int = 0) -> None:
        if kind == "down":
            self._hold("keyDown", modifiers)
        button = [] if kind == "move" else [{"type": f"pointer{kind.title()}", "button": 0}]
        self._act("pointer", {"type": "pointerMove", "x": point[0], "y": point[1]}, *button)
        if kind == "up":
            self._hold("keyUp", modifiers)
            # Or the next click would be a double one.
            self._call("WebDriver:ReleaseActions")

    def turn_wheel(self, point: Point, down: int) -> None:
        self._act("wheel", {"type": "scroll", "x": round(point[0]), "y": round(point[1]),
                            "deltaX": 0, "deltaY": down})

    def key(self, kind: str, key: str, modifiers: int = 0) -> None:
        if kind == "down":
            self._hold("keyDown", modifiers)
        self._act("key", {"type": f"key{kind.title()}", "value": KEYS.get(key, key)})
        if kind == "up":
            self._hold("keyUp", modifiers)

    def insert(self, text: str) -> None:
        self._act("key", *({"type": kind, "value": each}
                           for each in text for kind in ("keyDown", "keyUp")))
