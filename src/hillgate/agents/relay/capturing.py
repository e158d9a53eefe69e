"""What an attempt's tapes add to its trace."""

from collections.abc import Sequence

from msgspec.structs import replace

from hillgate.agents.relay import recordings
from hillgate.agents.relay.calls import ModelCall
from hillgate.agents.relay.keys import key_variables
from hillgate.agents.relay.matching import Identity, identify
from hillgate.agents.relay.prices import cost_of
from hillgate.agents.relay.tape import Tape
from hillgate.results.model import Capture, Recording, RequestChange, Spending, Trace
from hillgate.results.requests import first_difference
from hillgate.results.storable import digest


def capture_of(tapes: Sequence[Tape], trace: Trace) -> Capture:
    """`trace` came of the last tape. The earlier ones were retried, and count only as cost."""
    tape, terms = tapes[-1], tapes[-1].terms
    every = [call for each in tapes for call in each.calls if call.request.wire]
    sent, replayed = [c for c in every if c.was_sent], [c for c in every if c.stored]
    known = [(c, found) for c in tape.calls if (found := identify(c.request, terms.ignore))]
    turns = [found for call, found in known if call.request.wire and call.request.wire.converses]
    prompt = trace.replies[0].prompt if trace.replies and turns else None
    capture = Capture(
        seen=bool(turns),
        sent=Spending(len(sent), cost_of(sent, terms.prices)),
        replayed=Spending(len(replayed), cost_of(replayed, terms.prices)),
        edited_calls=tape.edited_calls,
        outcome=_outcome(trace) if tapes[0].playback.recording or tape.playback.records else None,
        setups=tuple(dict.fromkeys(identity.setup for _, identity in known)),
        template=_template(turns[0].user_text, prompt) if prompt else "",
    )
    # A try that was restarted live still counts as the path that it began to replay.
    if led := next((each for each in reversed(tapes) if each.playback.recording), None):
        served = tuple(c.stored.gist for c in led.calls if c.stored and c.stored.gist)
        capture = replace(
            capture, served=served, went_live=led.departure is not None, miss=_miss(led)
        )
    if tape.playback.records and turns and not trace.error:
        return _recorded(capture, tape, known)
    return capture


def _template(text: str, prompt: str) -> str:
    """Nothing if the agent rewrote the prompt, since the text may then be anything."""
    return text.replace(prompt.strip(), "{{prompt}}") if prompt.strip() in text else ""


def _outcome(trace: Trace) -> str:
    """A hash of all that the agent said and did, taken before anything is redacted or cut."""
    return digest([(r.prompt, r.output, r.tool_calls, r.route, r.state) for r in trace.replies])


def _miss(tape: Tape) -> RequestChange | None:
    """Why an attempt left the path that it was given."""
    if not tape.departure:
        return None
    request, redact = tape.departure.request, tape.terms.redactor.text
    if identity := identify(request, tape.terms.ignore):
        return first_difference(tape.unserved, identity.setup, identity.messages, redact)
    return RequestChange("request", after=redact(f"{request.method} {request.path}"))


def _recorded(capture: Capture, tape: Tape, known: Sequence[tuple[ModelCall, Identity]]) -> Capture:
    if recordings.holds_secret(known, tape.terms.redactor):
        return replace(capture, unrecorded="redacted")
    answered = [(call, identity) for call, identity in known if not call.refused]
    # The live calls of a renewed path come after the time that its replayed ones once took.
    since = tape.calls[0].started - max([0, *(c.stored.span[1] for c in tape.calls if c.stored)])
    stored = [call.stored or recordings.stored(call, found, since) for call, found in answered]
    calls = tuple(filter(None, stored))
    if len(calls) < len(stored):
        return replace(capture, unrecorded="unrepeatable")
    variables = key_variables((call.request for call in tape.calls), tape.terms.environ)
    return replace(capture, recording=Recording(calls, variables) if calls else None)
