"""Draws a comment roughly as GitHub would. It needs Chromium on the PATH.

With no arguments, it redraws the README's picture from the demo's real output.
Otherwise: comment_picture.py COMMENT.md PICTURE.png
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import cmarkgfm
from cmarkgfm.cmark import Options
from playwright.sync_api import sync_playwright

STYLE = """
body { font: 14px/1.5 system-ui, sans-serif; color: #1f2328; margin: 0 }
main { width: 800px; padding: 0 16px; border: 1px solid #d1d9e0; border-radius: 6px }
code, pre { font-size: 12px; font-family: ui-monospace, monospace }
code, pre { background: #f0f1f2; border-radius: 6px }
code { padding: 2px 5px; white-space: break-spaces }
pre { padding: 14px } pre code { padding: 0 }
table { border-collapse: collapse; margin: 14px 0 }
th, td { border: 1px solid #d1d9e0; padding: 6px 13px }
details { margin: 12px 0 }
"""


def draw(comment: Path, picture: Path) -> None:
    markdown = comment.read_text(encoding="utf-8")
    body = cmarkgfm.github_flavored_markdown_to_html(markdown, options=Options.CMARK_OPT_UNSAFE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(device_scale_factor=1.5)
        page.set_content(f"<!doctype html><style>{STYLE}</style><main>{body}</main>")
        page.locator("main").screenshot(path=picture)


if __name__ == "__main__":
    if sys.argv[1:]:
        draw(*map(Path, sys.argv[1:]))
    else:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([sys.executable, "-m", "hillgate", "demo", "--out", folder], check=True)
            picture = Path(__file__).parents[1] / "docs/comment.png"
            draw(Path(folder, "pull-request/comment.md"), picture)
