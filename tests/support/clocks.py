import threading
import time


class Pauses(threading.Event):
    """A stop event that records waits in place of sitting through them."""

    def __init__(self):
        super().__init__()
        self.taken = []

    def wait(self, timeout):
        self.taken.append(timeout)
        return False


class Clock:
    """This process's monotonic clock, which a test can put forward in place of waiting."""

    def __init__(self, monkeypatch):
        self.skipped, self._real = 0, time.monotonic
        monkeypatch.setattr(time, "monotonic", self.monotonic)

    def monotonic(self):
        return self._real() + self.skipped

    def sleep(self, seconds):
        self.skipped += seconds
