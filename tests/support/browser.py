"""The viewer in a browser, as a user works it: by mouse, keys and what shows."""
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

ALT, SHIFT = 1, 8
Point = tuple[float, float]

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
# Longer than the page waits before it changes its address.
SETTLED = "requestAnimationFrame(() => setTimeout(arguments[0], 170))"
TRAVEL = """
    addEventListener('popstate', () => arguments[1](), {once: true});
    history.go(arguments[0]);"""


class Browser(ABC):
    """One tab. Times are nanoseconds since the trace's start, and points are in the window."""

    name: str  # with its version

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def visit(self, address: str) -> None: ...

    @abstractmethod
    def run(self, script: str, *arguments: Any) -> Any: ...

    @abstractmethod
    def wait_for(self, script: str, *arguments: Any) -> Any:
        """Returns what the script gives to the function that is its last argument."""

    @abstractmethod
    def resize(self, width: int, height: int, scale: float = 1) -> None: ...

    @abstractmethod
    def prefer_dark(self, dark: bool) -> None: ...

    @abstractmethod
    def screenshot(self, path: Path) -> None: ...

    @abstractmethod
    def errors(self) -> list[str]:
        """Since the last call: exceptions, and requests, as the page's policy refuses each."""

    @abstractmethod
    def mouse(self, kind: str, point: Point, modifiers: int = 0) -> None:
        """`kind` is "down", "move" or "up"."""

    @abstractmethod
    def turn_wheel(self, point: Point, down: int) -> None: ...

    @abstractmethod
    def key(self, kind: str, key: str, modifiers: int = 0) -> None:
        """`kind` is "down" or "up", and `key` is named as in a KeyboardEvent."""

    @abstractmethod
    def insert(self, text: str) -> None: ...

    def open(self, page: Path, position: str = "") -> str:
        """Loads it afresh. Returns "ready" or "failed"."""
        # An address that differs only after its "#" would not load anything.
        if position:
            self.visit("about:blank")
        self.visit(page.resolve().as_uri() + position)
        state = str(self.wait_for(READY))
        self.painted()
        return state

    def painted(self) -> None:
        self.wait_for("requestAnimationFrame(() => setTimeout(arguments[0]))")

    def position(self) -> str:
        """The address from its "#" on."""
        self.wait_for(SETTLED)
        return str(self.run("return location.hash"))

    # What the page shows.

    def texts(self, selector: str) -> list[str]:
        return list(self.run("return [...document.querySelectorAll(arguments[0])]"
                             ".map((node) => node.textContent)", selector))

    def text(self, selector: str) -> str:
        return self.texts(selector)[0]

    def fields(self) -> dict[str, str]:
        return dict(zip(self.texts("#content dt"), self.texts("#content dd")))

    def table(self, heading: str) -> list[list[str]]:
        """The rows of the first table whose first heading this is."""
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

    def point(self, track: str, time: float, down: float = 10, among: str = ".track") -> Point:
        """At a time, `down` pixels below the top of a track."""
        top = self.box(among, track)["top"]
        canvas = self.box("#tracks")
        start, end = self.shown()
        return canvas["left"] + canvas["width"] * (time - start) / (end - start), top + down

    def pixel(self, point: Point) -> tuple[int, ...]:
        """Red, green, blue and alpha of what is drawn over the tracks there."""
        self.painted()
        return tuple(self.run("""
            const canvas = document.getElementById('tracks');
            const {left, top} = canvas.getBoundingClientRect();
            const [x, y] = [arguments[0] - left, arguments[1] - top];
            return [...canvas.getContext('2d')
                .getImageData(x * devicePixelRatio, y * devicePixelRatio, 1, 1).data];""", *point))

    def focused(self) -> str:
        return str(self.run("return document.activeElement.textContent"))

    # What the user does.

    def hover(self, point: Point) -> None:
        self.mouse("move", point)
        self.painted()

    def drag(self, start: Point, end: Point, modifiers: int = 0) -> None:
        self.mouse("down", start, modifiers)
        if end != start:
            self.mouse("move", end, modifiers)
        self.mouse("up", end, modifiers)
        self.painted()

    def click(self, point: Point) -> None:
        self.drag(point, point)

    def click_on(self, selector: str, text: str = "") -> None:
        box = self.box(selector, text)
        self.click((box["left"] + min(box["width"] / 2, 60), box["top"] + box["height"] / 2))

    def wheel(self, point: Point, down: int) -> None:
        self.turn_wheel(point, down)
        self.painted()

    def press(self, key: str, modifiers: int = 0) -> None:
        self.key("down", key, modifiers)
        self.key("up", key, modifiers)
        self.painted()

    def type(self, text: str) -> None:
        self.insert(text)
        self.painted()

    def go_to(self, time: str) -> None:
        self.press("g")
        self.type(time)
        self.press("Enter")

    def travel(self, steps: int) -> None:
        """Back, if negative, or Forward, within the page."""
        self.wait_for(TRAVEL, steps)
        self.painted()
