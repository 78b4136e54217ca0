"""Shows a progress bar during a run, and handles Ctrl-C."""

import _signal as signal  # type: ignore[import-not-found]  # Without the enums, which take a tenth of a short run.
import threading
from time import perf_counter
from types import FrameType
from typing import Any, Self

from ..base.clock import Clock

_SECONDS_BEFORE_BAR = 1.5  # unless one was asked for


class ProgressAndInterrupt:
    """Holds Ctrl-C back until a whole step is done. A second Ctrl-C gets through at once."""

    def __init__(self, clock: Clock, steps: range, progress: bool | None) -> None:
        self._clock, self._steps = clock, steps
        self._bar: Any = None
        self._show_at = None if progress is False else perf_counter() + (0 if progress else _SECONDS_BEFORE_BAR)
        self._is_wanted = bool(progress)
        self._handler: Any = None
        self._was_interrupted = False

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread() and callable(signal.getsignal(signal.SIGINT)):
            self._handler = signal.signal(signal.SIGINT, self._on_signal)
        return self

    def _on_signal(self, number: int, frame: FrameType | None) -> None:
        """Another library's handler, such as Brian's, still decides whether the signal interrupts."""
        try:
            self._handler(number, frame)
        except KeyboardInterrupt:
            if self._was_interrupted:
                raise
            self._was_interrupted = True

    def interrupted(self) -> bool:
        return self._was_interrupted

    def reached(self, step: int) -> None:
        done = step - self._steps.start
        if self._bar is not None:
            self._bar.update(max(done - self._bar.n, 0))
        elif (
            self._show_at is not None
            and perf_counter() > self._show_at
            and (self._is_wanted or step < self._steps.stop)
        ):
            self._bar = self._new_bar(done)

    def _new_bar(self, done: int) -> Any:
        from tqdm import tqdm

        layout = "{percentage:3.0f}%|{bar}| {n:.0f}/{total:.0f} ms [{remaining} left]"
        return tqdm(total=len(self._steps), initial=done, unit_scale=self._clock.dt, bar_format=layout)

    def __exit__(self, *exception: object) -> None:
        if self._handler is not None:
            signal.signal(signal.SIGINT, self._handler)
        if self._bar is not None:
            self._bar.close()
