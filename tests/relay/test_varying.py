"""Which differences replay learns to ignore, and what a reply then says. The clock is made up."""

import itertools
import json
import random
import string
import uuid
from datetime import datetime, timedelta, timezone
from types import SimpleNamespace

import pytest

from hillgate.agents.relay import recordings, replayer
from hillgate.agents.relay.calls import ModelCall, ModelRequest
from hillgate.agents.relay.learning import learn
from hillgate.agents.relay.matching import identify
from hillgate.agents.relay.playback import Playback
from hillgate.results.captures import Recording
from tests.support.provider_replies import REPLIES
from tests.support.relayed import plain_terms

BASE = datetime(2027, 2, 11, 15, 20, 30, 123456, timezone.utc)
LATER = BASE + timedelta(days=2, hours=3, minutes=7, seconds=11, microseconds=1)
PATHS = {
    "chat": "/v1/chat/completions",
    "responses": "/v1/responses",
    "anthropic": "/v1/messages",
    "gemini": "/v1beta/models/m:generateContent",
}
chance = random.Random()


@pytest.fixture(autouse=True)
def seeded():
    chance.seed(1)


def new_id():
    return str(uuid.UUID(int=chance.getrandbits(128), version=4))


def code(length, letters=string.ascii_lowercase + string.digits + "_"):
    return "".join(chance.choices(letters, k=length))


def request(text, api="chat", headers=None):
    said = [{"role": "user", "content": text}]
    body = {
        "responses": {"input": said},
        "gemini": {"contents": [{"role": "user", "parts": [{"text": text}]}]},
    }.get(api, {"messages": said})
    raw = json.dumps({"model": "m", **body}).encode()
    return ModelRequest("POST", "OPENAI_BASE_URL", "http://h", PATHS[api], "", headers or {}, raw)


def recorded(now, text, said="Done.", calls=(), api="chat", streamed=False, headers=None):
    """`text` may be several requests."""
    whole, events = REPLIES[api]({"model": "m"}, said, calls)
    lines = (e if isinstance(e, str) else json.dumps(e) for e in events)
    body = "".join(f"data: {line}\n\n" for line in lines) if streamed else json.dumps(whole)
    stored = []
    for each in [text] if isinstance(text, str) else text:
        asked = request(each, api, headers)
        call = ModelCall(asked, 0, status=200, body=bytearray(body.encode()))
        clock = now.timestamp() - 1, now.timestamp() + 1
        stored.append(recordings.stored(call, identify(asked, ()), 0, clock, {}))
    return Recording(tuple(stored))


def taught(tries, earlier=()):
    return Recording(tries[0].calls, varying=learn(tries, earlier)[0])


def base(write, tries=4):
    moments = (BASE + timedelta(seconds=70 * n, microseconds=n) for n in range(tries))
    return taught([recorded(now, write(now)) for now in moments])


@pytest.fixture
def replay(monkeypatch):
    """The reply to the last text, or None if a request went to the model."""

    def run(recording, text, now=LATER, api="chat", headers=None):
        monkeypatch.setattr(replayer, "time", SimpleNamespace(time=now.timestamp))
        playing = replayer.Replayer(Playback(recording), plain_terms())
        for each in [text] if isinstance(text, str) else text:
            asked = request(each, api, headers)
            response = playing(asked, lambda _: None)
        return response and asked.read_reply(response.read())

    return run


FORMATS = [
    *("%Y-%m-%dT%H:%M:%S.%f+00:00", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M", "%H:%M:%S"),
    *("%A, %B %d, %Y %H:%M:%S UTC", "%a, %d %b %Y %H:%M:%S GMT", "%a %b %d %H:%M:%S UTC %Y"),
    *("%d/%m/%Y %H:%M:%S", "%m/%d/%Y, %I:%M:%S %p", "%B %d, %Y at %I:%M %p"),
    *("log_%Y%m%d_%H%M%S.txt", "%s", "%s.%f"),
]


def stamped(form, **shift):
    def write(now):
        now += timedelta(**shift)
        return now.strftime(f"Ends on 2027-03-01.\n{form}".replace("%s", str(int(now.timestamp()))))

    return write


@pytest.mark.parametrize("form", FORMATS)
def test_a_time_is_ignored_only_in_its_format_and_at_its_distance(replay, form):
    recording, text = base(stamped(form)), stamped(form)(LATER)
    assert replay(recording, text)
    assert not replay(recording, text.replace("03-01", "04-01"))
    for minutes in (-60, 2):
        assert not replay(recording, stamped(form, minutes=minutes)(LATER))
    assert [f for f in FORMATS if replay(recording, stamped(f)(LATER))] == [form]


def test_a_deadline_that_moves_is_a_change(replay):
    recording = base(stamped(FORMATS[0], days=7))
    replayed = [
        d for d in (0, 6, 7, 8, 30) if replay(recording, stamped(FORMATS[0], days=d)(LATER))
    ]
    assert replayed == [7]


def test_a_date_is_learned_from_one_day_to_the_next(replay):
    write = stamped("Due %Y-%m-%d", days=7)
    first, day_before = base(write), BASE - timedelta(days=1)
    assert not replay(first, write(LATER))
    second = taught([first], [recorded(day_before, write(day_before))])
    assert replay(second, write(LATER))
    assert not replay(second, stamped("Due %Y-%m-%d", days=8)(LATER))


@pytest.mark.parametrize(
    ("write", "changed"),
    [
        (lambda: f"Order {new_id()}.", lambda: f"Order {new_id().replace('-', '')}."),
        (lambda: f"Order {new_id()}.", lambda: f"Order {uuid.UUID(int=0)}."),
        (lambda: f"Case CMP-{code(4, string.digits)}.", "Case REF-4821."),
        (lambda: f"ord_{new_id()[:8]}", lambda: f"usr_{new_id()[:8]}"),
        (
            lambda: f"Code {code(4, string.ascii_uppercase)}{code(3, string.digits)}",
            "Code REFUSED",
        ),
        (lambda: f"cd /tmp/tmp{code(8)}/in.csv", lambda: f"cd /tmp/tmp{code(8)}/out.csv"),
        (lambda: f"/tmp/cart_{code(8)}/{code(8)}", lambda: f"/tmp/shop_{code(8)}/{code(8)}"),
        (lambda: f"/var/folders/x/T/tmp.{code(10)}", lambda: f"/srv/tmp.{code(10)}"),
    ],
)
def test_an_id_or_a_path_is_ignored_only_in_its_form(replay, write, changed):
    recording = base(lambda _: write())
    assert replay(recording, write())
    assert not replay(recording, changed() if callable(changed) else changed)


@pytest.mark.parametrize(
    "values",
    [
        ("104829", "930175", "551203", "286741"),
        ("total-48213377", "total-93015522", "total-17770461", "total-62254908"),
        ("ORD-1001", "ORD-1002", "ORD-1003", "ORD-1004"),
        ("1048290kg", "9301751kg", "5512032kg", "2867413kg"),
        ("PENDING", "SHIPPED", "REFUSED", "WAITING"),
        ("2020-01-05 10:00", "2021-06-07 11:30", "2019-03-02 09:15", "2022-08-09 16:45"),
        ("a1b2c3d4", "9f8e7d6c", "a1b2c3d4", "5e5e4f4f"),
    ],
)
def test_numbers_words_and_picks_from_a_list_are_never_learned(replay, values):
    texts = iter(f"Result: {value}" for value in values)
    assert not replay(base(lambda _: next(texts), tries=3), next(texts))


def test_a_fixed_id_beside_a_random_one_still_counts(replay):
    def write(fixed):
        return json.dumps([{"id": fixed}, {"id": new_id()}])

    fixed = new_id()
    recording = base(lambda _: write(fixed))
    assert replay(recording, write(fixed)) and not replay(recording, write(new_id()))
    # A later base run has one try, and keeps what was learned.
    fixed = new_id()
    later = taught([recorded(BASE, write(fixed))], [recording])
    assert replay(later, write(fixed)) and not replay(later, write(new_id()))


def test_ids_must_keep_their_roles_through_the_try(replay):
    def write(a, b, again):
        return [f"From {a} to {b}", f"Charge {again}"]

    recording = base(lambda _: write(a := new_id(), new_id(), a))
    a, b = new_id(), new_id()
    assert replay(recording, write(a, b, a))
    for wrong in ((a, b, b), (a, a, a), (a, b, new_id())):
        assert not replay(recording, write(*wrong))


def test_a_header_is_never_ignored(replay):
    def headers():
        return {"x-config": f"model=a,trace={new_id()}"}

    recording = taught([recorded(BASE, "Hi", headers=headers()) for _ in range(4)])
    assert not replay(recording, "Hi", headers=headers())


@pytest.mark.parametrize(("api", "streamed"), [*itertools.product(PATHS, (False, True))])
def test_a_reply_repeats_this_tries_values(replay, api, streamed):
    def values(now):
        return f"{new_id()} in /tmp/tmp{code(8)}/a at {now:%A, %B %d, %Y %H:%M:%S}"

    def one_try(now):
        text = values(now)
        calls = [("c1", "open", {"what": text})]
        return [recorded(now, text, *reply, api, streamed) for reply in ((text, ()), ("", calls))]

    saying, calling = zip(*(one_try(BASE + timedelta(seconds=n)) for n in range(4)), strict=True)
    text = values(LATER)
    assert replay(taught(saying), text, api=api).text == text
    assert replay(taught(calling), text, api=api).calls[0].args == {"what": text}


@pytest.mark.parametrize(
    ("say", "same_day", "later"),
    [
        (lambda id, now: f"Order {id[:8]} is placed.", False, False),
        (lambda id, now: f"Order {id.upper()} is placed.", False, False),
        (lambda id, now: f"It ends in {id[-4:]}.", False, False),
        (lambda id, now: f"It comes at {now + timedelta(hours=1):%H:%M}.", False, False),
        (lambda id, now: f"It comes on {now + timedelta(days=1):%B %d}.", True, False),
        (lambda id, now: f"Today is {now:%A}.", True, False),
        (lambda id, now: "We close at 17:00 on 2027-03-01.", True, True),
    ],
)
def test_a_reply_that_was_worked_out_from_an_ignored_value_is_not_served(
    replay, say, same_day, later
):
    def write(id, now):
        return f"Open until 17:00 on 2027-03-01. Now: {now.isoformat()}. Order {id}"

    tries = [(new_id(), BASE + timedelta(seconds=n)) for n in range(4)]
    recording = taught([recorded(now, write(id, now), say(id, now)) for id, now in tries])
    moments = BASE + timedelta(hours=2), LATER
    served = [bool(replay(recording, write(new_id(), now), now)) for now in moments]
    assert served == [same_day, later]


def test_no_edit_outside_the_values_that_vary_is_replayed(replay):
    def write(now):
        return f"At {now.isoformat()} put {new_id()} in /tmp/tmp{code(8)}/a, by 2027-03-01, x 25."

    recording = base(write)
    assert replay(recording, write(LATER))
    text = write(LATER)
    varying = {*range(20, 29), *range(40, 76), *range(88, 96)}
    for at in set(range(len(text))) - varying:
        for edit in ("", "7", "q", f"{text[at]} "):
            assert text[at] == edit or not replay(recording, text[:at] + edit + text[at + 1 :])
