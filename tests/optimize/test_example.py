from tests.support.pages import follow


def test_the_example_in_the_docs_repairs_the_prompt(tmp_path):
    assert "12 of 12 pass" in follow("optimize.md", tmp_path)
