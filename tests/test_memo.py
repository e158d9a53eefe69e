from hillgate.system.documents.tree import Bare
from hillgate.system.memo import once_for_each


def test_equal_values_share_a_result_and_look_alikes_do_not():
    kept = once_for_each(lambda value: [value])
    assert kept({"value": ["a", 1]}) is kept({"value": ["a", 1]})
    for value in (1, 1.0, True, "1", Bare("1"), 0.0, -0.0):
        [given] = kept({"value": value})
        assert (type(given["value"]), repr(given["value"])) == (type(value), repr(value))
