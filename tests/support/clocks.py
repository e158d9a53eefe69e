import threading


class Pauses(threading.Event):
    """A stop event that records waits in place of sitting through them."""

    def __init__(self):
        super().__init__()
        self.taken = []

    def wait(self, timeout):
        self.taken.append(timeout)
        return False
