"""Shows a job's progress: as a bar in a terminal or a notebook, and otherwise as plain lines."""

import html
import os
import sys
import time
from typing import Any

from ._jobs import Event
from ._library import EventKind


def is_in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


class Screen:
    """Where progress goes. This one shows nothing."""

    def write_line(self, text: str) -> None:
        pass

    def draw_bar(self, fraction: float, status: str) -> None:
        pass

    def erase_bar(self) -> None:
        pass


class Lines(Screen):
    def write_line(self, text: str) -> None:
        print(text, file=sys.stderr, flush=True)


class Terminal(Lines):
    def write_line(self, text: str) -> None:
        self.erase_bar()
        super().write_line(text)

    def draw_bar(self, fraction: float, status: str) -> None:
        width = 24
        columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
        line = f"[{'#' * int(width * fraction):-<{width}}] {status}"
        print(f"\r{line[: columns - 1]}\x1b[K", end="", file=sys.stderr, flush=True)

    def erase_bar(self) -> None:
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)


class Notebook(Screen):
    def __init__(self) -> None:
        self._bar: Any = None

    def write_line(self, text: str) -> None:
        print(text, flush=True)  # a notebook shows standard error in red

    def draw_bar(self, fraction: float, status: str) -> None:
        from IPython.display import HTML, DisplayHandle

        bar = HTML(f'<progress value="{fraction:.3f}" style="width:20em"></progress> {html.escape(status)}')
        if self._bar is None:
            self._bar = DisplayHandle()
            self._bar.display(bar)
        else:
            self._bar.update(bar)


def _choose_screen() -> Screen:
    if is_in_notebook():
        return Notebook()
    is_terminal = sys.stderr is not None and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    return Terminal() if is_terminal else Lines()


class Progress:
    """Call it with each event. As a context manager, it clears its bar away."""

    def __init__(self, is_shown: bool) -> None:
        self.screen = _choose_screen() if is_shown else Screen()
        self._first_step: tuple[int, float] | None = None  # its number and time

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *exception: object) -> None:
        self.screen.erase_bar()

    def __call__(self, event: Event) -> None:
        if event.kind == EventKind.STEP:
            status = f"step {event.done}/{event.total}  loss {event.loss:#.4g}{self._time_left(event)}"
            self.screen.draw_bar(event.done / event.total, status)
        elif event.kind == EventKind.EPOCH:
            metrics = [f"{name} {value:#.4g}" for name, value in event.metrics().items()]
            self.screen.write_line("  ".join([f"epoch {event.done}/{event.total}", *metrics]))
        elif event.kind == EventKind.DOWNLOAD:
            fraction = event.done / event.total if event.total else 0
            self.screen.draw_bar(fraction, f"{event.text}  {event.done / 1e6:.1f} MB")
        elif event.kind == EventKind.NOTE:
            self.screen.write_line(event.text)

    def _time_left(self, event: Event) -> str:
        if self._first_step is None:
            self._first_step = event.done, time.monotonic()
            return ""
        step, start = self._first_step
        seconds = round((time.monotonic() - start) / (event.done - step) * (event.total - event.done))
        return f"  {seconds // 60}:{seconds % 60:02} left"
