"""Holds the fake GitHub, and hillgate's requests and parsers, to what GitHub publishes."""

import json
import os
import re
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import jsonschema
import msgspec
import pytest

from hillgate.github.job import Event, read_job
from hillgate.github.rest import Rest
from hillgate.system.net.client import HttpClient
from tests.support.fake_github import FORK, TOKEN
from tests.support.fake_github_repo import Repo, breaking
from tests.support.fake_github_server import Reply, Server


def published(name):
    return json.loads(Path(os.environ["HILLGATE_TEST_CACHE"], "octokit", name).read_text())


@pytest.fixture(scope="module")
def api():
    return published("api.github.com.json")


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """A story that reaches every endpoint that hillgate uses. Gives the requests and events."""
    repo = Repo(tmp_path_factory.mktemp("story"))
    with closing(repo.github) as github:
        github.page_size, github.login = 1, "machine-user"
        events = [repo.push()]
        repo.run(events[0])
        repo.commit()
        for files in (breaking("lima"), breaking()):
            events.append(repo.pull_request(files, source=FORK))
            # As in the image, there is no git to name the base.
            repo.run(events[-1], env={"PATH": ""})
        events += [repo.after(events[-1]), repo.merge_group({})]
        repo.run(events[-2], mode="comment")
        blaming = {"control": "auto", "blame": "true", "sandboxed": "true"}
        repo.run(repo.pull_request(breaking("rome"), number=2), **blaming)
        rest = Rest(read_job(repo.step(events[1]).variables), TOKEN, HttpClient({}))
        with rest.tarball(events[0].sha) as archive:
            assert archive.read()
        assert rest.compared_files("main", events[1].sha) and not rest.pull_request_files(1)
    return [r for r in github.api.requests if not r.path.startswith("/twirp")], events


def resolved(api, node):
    while "$ref" in node:
        _, section, kind, name = node["$ref"].split("/")
        node = api[section][kind][name]
    return node


def for_some_fields(api, schema):
    """As JSON Schema. The fake may leave out any field, but may invent none."""
    schema = resolved(api, schema)
    strict = {key: schema[key] for key in ("type", "enum", "format") if key in schema}
    if "properties" in schema:
        fields = {name: for_some_fields(api, field) for name, field in schema["properties"].items()}
        strict |= {"properties": fields, "additionalProperties": False}
    if "items" in schema:
        strict["items"] = for_some_fields(api, schema["items"])
    if choices := schema.get("oneOf") or schema.get("anyOf"):
        strict["anyOf"] = [for_some_fields(api, choice) for choice in choices]
    return {"anyOf": [strict, {"type": "null"}]} if schema.get("nullable") else strict


def operation_of(api, request):
    matching = [
        template
        for template, methods in api["paths"].items()
        if re.fullmatch(re.sub(r"\{.*?\}", "[^/]+", template), request.path)
        and request.method.lower() in methods
    ]
    return api["paths"][min(matching, key=lambda t: t.count("{"))][request.method.lower()]


def json_schema_of(api, node):
    return resolved(api, node)["content"]["application/json"]["schema"]


def test_requests_and_replies_follow_the_rest_schemas(api, story):
    reached = set()
    for request in story[0]:
        operation = operation_of(api, request)
        reached.add(operation["operationId"])
        parameters = {resolved(api, each)["name"] for each in operation.get("parameters", [])}
        assert request.query.keys() <= parameters
        if request.body:
            jsonschema.validate(request.json, json_schema_of(api, operation["requestBody"]))
        response = operation["responses"][str(request.reply.status)]
        if request.reply.body != b"":
            schema = for_some_fields(api, json_schema_of(api, response))
            jsonschema.Draft202012Validator(schema).validate(request.reply.body)
    assert reached == {
        "actions/download-artifact",
        "actions/get-workflow-run",
        "actions/list-artifacts-for-repo",
        "actions/list-workflow-run-artifacts",
        "git/get-commit",
        "issues/create-comment",
        "issues/list-comments",
        "issues/update-comment",
        "pulls/create-review-comment",
        "pulls/get",
        "pulls/list",
        "pulls/list-files",
        "pulls/list-review-comments",
        "repos/compare-commits-with-basehead",
        "repos/download-tarball-archive",
        "repos/list-commits",
        "users/get-authenticated",
    }


def test_hillgate_reads_githubs_own_example_replies(api, story):
    """The fake sends few fields, so here the same calls get GitHub's whole examples."""
    examples = {}
    for request in story[0]:
        response = resolved(api, operation_of(api, request)["responses"][str(request.reply.status)])
        if content := response.get("content"):
            example = next(iter(content["application/json"]["examples"].values()))
            examples[operation_of(api, request)["operationId"]] = resolved(api, example)["value"]

    def reply(request):
        return Reply(200, examples[operation_of(api, request)["operationId"]])

    with closing(Server(reply)) as server:
        job = SimpleNamespace(api_url=server.url, repository="acme/agent")
        rest = Rest(job, "token", HttpClient({}))
        origin = next(iter(rest.run_artifacts(1).values())).workflow_run
        assert origin.repository_id and origin.head_repository_id and origin.head_sha
        assert next(rest.artifact_pages("Rails"))[0].created_at
        run = rest.workflow_run(1)
        assert run.event and run.path and run.run_started_at
        assert len(rest.parents("abc")[0]) == len(next(rest.ancestors("abc"))) == 40
        assert rest.pull_request(1).head.sha == rest.open_pull_requests("a:b")[0].head.sha
        assert rest.compared_files("a", "b")[0].filename == rest.pull_request_files(1)[0].filename
        assert rest.comments(1)[0].user.login == rest.own_login()
        assert rest.review_comments(1)[0].body


def paths_in(value, prefix=()):
    yield prefix
    if isinstance(value, dict):
        for key, item in value.items():
            yield from paths_in(item, (*prefix, key))


def test_events_follow_githubs_example_payloads(story):
    examples = {webhook["name"]: webhook["examples"] for webhook in published("webhooks.json")}
    for event in story[1]:
        real = {path for example in examples[event.name] for path in paths_in(example)}
        assert set(paths_in(event.payload)) <= real
        for example in examples[event.name]:
            assert event.name == "push" or getattr(msgspec.convert(example, Event), event.name)
