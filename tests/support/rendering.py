"""Each report of a run, in one call."""

from hillgate.reports import comment, html, markdown, terminal
from hillgate.reports.description import describe
from hillgate.reports.links import NO_LINKS


def _of_a_run(render):
    return lambda run, *more, links=NO_LINKS, **named: render(describe(run, links), *more, **named)


render_comment = _of_a_run(comment.render_comment)
render_report = _of_a_run(markdown.render_report)
render_summary = _of_a_run(terminal.render_summary)
html_chunks = _of_a_run(html.html_chunks)
