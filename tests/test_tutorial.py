from tests.support.pages import follow


def test_the_tutorial_goes_from_red_to_green(tmp_path):
    shown = follow("tutorial.md", tmp_path)
    assert shown.index("prompt.txt:4") < shown.index("Failed:") < shown.rindex("Passed:")
    prompt = (tmp_path / "shop/prompt.txt").read_text()
    assert "friendly" in prompt and "30 days" in prompt
