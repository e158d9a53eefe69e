"""Server-sent events, in every form that the standard allows."""

import pytest

from hillgate.system.net.events import Event, json_events, read_events

STREAM = ': waiting\n\nevent: first\nid: 1\ndata: {"a":\ndata:  1}\n\ndata:{"b": "\u2028"}\n\n'


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("start", ["", "\ufeff"])
def test_every_form_gives_the_same_events(start, line_end):
    stream = start + STREAM.replace("\n", line_end)
    assert read_events(stream) == [Event("first", '{"a":\n 1}'), Event("", '{"b": "\u2028"}')]
    assert json_events(stream + "data: [DONE]") == [{"a": 1}, {"b": "\u2028"}]


def test_a_reply_that_is_not_streamed_is_its_own_events():
    assert json_events(' {"a": 1}') == json_events('[{"a": 1}]') == json_events('data: {"a": 1}')
    assert json_events("<html>") == []
