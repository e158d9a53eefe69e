"""The cost ledger: a line for each call by anyone. Caps and reports are sums over it."""

import math
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, get_args

import msgspec

from hillgate.system.errors import AgentError, HillgateError
from hillgate.system.net.model_replies import Tokens
from hillgate.system.net.prices import Prices, price_of, why_unpriced

# What a call was made for. The first four are the agent's.
Part = Literal["first", "reruns", "control", "blame", "judge", "embeddings", "simulator", "study"]
AGENT_PARTS: tuple[Part, ...] = ("first", "reruns", "control", "blame")
# An attempt is one pass through a case, and sends the agent one or more messages. For a message,
# the agent makes model calls, which are sent or replayed. If none for an answer is seen, one line
# stands in: `silent` if the relay was listening, so that there may have been none, or `unseen`.
Kind = Literal["attempt", "message", "model", "replayed", "silent", "unseen"]
BILLED: frozenset[Kind] = frozenset({"model", "silent", "unseen"})
Cap = Literal["max-calls", "max-usd"]
CAP_REASONS = {cap: f"not run, because {cap} is spent" for cap in get_args(Cap)}

# An agent may answer a few messages without its model. After this many, it bypasses the relay.
_MOST_SILENT = 20
_NO_TOKENS = Tokens(0, 0)
_UNSEEN_CURE = (
    "the agent's model calls are not seen, and it reports no cost_usd. Turn capture on, or see why "
    "it misses them"
)


class CapReached(AgentError):
    def __init__(self, cap: Cap) -> None:
        super().__init__(CAP_REASONS[cap], retryable=False, kind="not_run")


class Line(msgspec.Struct, gc=False):
    part: Part
    kind: Kind
    # None while it is not known.
    usd: float | None = None
    # The agent asked its model for an answer, and not only for embeddings or the like.
    is_answer: bool = False
    # False for a stand-in that gives only a price, as its message has a call that was seen.
    is_call: bool = True


class Ledger:
    """Any thread may use it. A call is entered before it is made, so no cap is passed unseen."""

    def __init__(
        self, prices: Prices | None = None, calls: int | None = None, usd: float | None = None
    ) -> None:
        self.prices = prices or {}
        self.lines: list[Line] = []
        self.max_calls = sys.maxsize if calls is None else calls
        self.max_usd = math.inf if usd is None else usd
        # The kinds of line that max_calls counts, and how many there are.
        self.counted = BILLED
        self.calls = 0
        self.usd = 0.0
        # The cap behind each refusal.
        self.refusals: list[Cap] = []
        self._reserved = 0
        self._silent = 0
        self._sees_agent = False
        # Why some call has no price.
        self._unpriced = ""
        self._changed = threading.Condition()

    def count_messages(self, most: int | None) -> None:
        """The unit of a study, which plans in messages to the agent."""
        self.counted, self.max_calls = frozenset({"message"}), most or sys.maxsize

    def share(self, part: int, of: int) -> None:
        """Leaves only a part of each cap, as for a shard."""
        if 0 < part < of:
            self.max_calls = self.max_calls * part // of
            self.max_usd *= part / of

    @property
    def calls_left(self) -> int:
        return self.max_calls - self.calls

    def enter(self, line: Line, *, reserved: bool = False) -> Line:
        """Raises CapReached, unless the call takes the place that `reserve` kept."""
        is_counted = line.is_call and line.kind in self.counted
        with self._changed:
            if reserved:
                self.release()
            elif is_counted or (line.is_call and line.kind in BILLED):
                self._admit(is_counted=is_counted)
            self.calls += is_counted
            self._sees_agent |= line.is_answer
            self.lines.append(line)
        return line

    def reserve(self) -> None:
        """Keeps a place for a call that may turn out not to be needed. Raises CapReached."""
        with self._changed:
            self._admit(is_counted="model" in self.counted)
            self._reserved += "model" in self.counted

    def release(self) -> None:
        with self._changed:
            self._reserved -= "model" in self.counted
            self._changed.notify_all()

    def settle(self, line: Line, usd: float | None, why_unknown: str) -> None:
        with self._changed:
            line.usd = usd
            self.usd += usd or 0
            # An agent that failed gives no reason, and may not have got as far as its model.
            self._silent += line.kind == "silent" and bool(why_unknown)
            if usd is None:
                self._unpriced = self._unpriced or why_unknown

    def expect(self, model: str, url: str | None = None) -> None:
        """Names a model that is to be called. If max-usd cannot price it, no call is admitted."""
        if self.max_usd < math.inf and price_of(_NO_TOKENS, [model], url, self.prices) is None:
            self._unpriced = self._unpriced or why_unpriced(_NO_TOKENS, [model])

    def require_prices(self) -> None:
        """A cap in dollars that left some calls out would promise what it cannot hold."""
        if why := self._why_unpriced(most_silent=0):
            raise HillgateError(f"max-usd cannot be held, because {why}. Or use max-calls.")

    def _why_unpriced(self, most_silent: int) -> str:
        is_bypassed = self._silent > most_silent and not self._sees_agent
        return (self._unpriced or _UNSEEN_CURE * is_bypassed) if self.max_usd < math.inf else ""

    def _admit(self, *, is_counted: bool) -> None:
        # A place that is only reserved may come free, so it is no reason to stop the run.
        while is_counted and 0 < self.calls_left <= self._reserved:
            self._changed.wait()
        if is_counted and self.calls_left <= 0:
            self._refuse("max-calls")
        self.require_dollars()

    def require_dollars(self) -> None:
        """Raises CapReached."""
        # Rounded, so that ten calls at a tenth of the cap spend it.
        if round(self.usd, 10) >= self.max_usd or self._why_unpriced(_MOST_SILENT):
            self._refuse("max-usd")

    def _refuse(self, cap: Cap) -> None:
        self.refusals.append(cap)
        raise CapReached(cap)


class Account:
    """One attempt's entries. The relay's threads make some of them."""

    def __init__(self, ledger: Ledger | None = None, part: Part = "first") -> None:
        self.ledger, self.part = ledger or Ledger(), part
        self._is_reserved = self._saw_answer = False
        self._lock = threading.Lock()

    def model_call(self, *, is_answer: bool) -> Line:
        """Raises CapReached."""
        self._saw_answer |= is_answer
        self.ledger.require_dollars()
        line = Line(self.part, "model", is_answer=is_answer)
        return self.ledger.enter(line, reserved=self._take_reserved())

    def replayed_call(self, *, is_answer: bool) -> None:
        self._saw_answer |= is_answer
        if self._take_reserved():
            self.ledger.release()
        self.ledger.enter(Line(self.part, "replayed", is_answer=is_answer))

    @contextmanager
    def message(self, *, is_relayed: bool) -> Iterator[Line]:
        """Set the line's `usd` to what the agent reports. Raises CapReached."""
        ledger, reported = self.ledger, Line(self.part, "unseen")
        ledger.reserve()
        try:
            ledger.enter(Line(self.part, "message"))
        except CapReached:
            ledger.release()
            raise
        self._is_reserved, self._saw_answer, why = True, False, ""
        try:
            yield reported
            # An agent that fails reports nothing, which is no reason to refuse max-usd.
            why = _UNSEEN_CURE
        finally:
            if (is_reserved := self._take_reserved()) or not self._saw_answer:
                is_silent = is_relayed and reported.usd is None
                line = Line(self.part, "silent" if is_silent else "unseen", is_call=is_reserved)
                ledger.enter(line, reserved=is_reserved)
                ledger.settle(line, 0 if is_silent else reported.usd, why)

    def _take_reserved(self) -> bool:
        with self._lock:
            was_reserved, self._is_reserved = self._is_reserved, False
        return was_reserved
