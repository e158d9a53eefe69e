"""The service that takes uploads, and the separate host that stores their bytes."""

import base64
import hashlib
import io
import itertools
import json
import re
import zipfile
from dataclasses import dataclass, field

from tests.support.fake_github_server import Reply, Server

SERVICE = "/twirp/github.actions.results.api.v1.ArtifactService/"
SIGNATURE = "signed+secret/for-storage="


def runtime_token(run_id, job):
    def part(claims):
        return base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=")

    scopes = f"Actions.GenericRead:0 Actions.Results:run-{run_id}:{job}"
    return f"{part({'alg': 'HS256'})}.{part({'scp': scopes})}.signature"


def digest(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


@dataclass
class Artifact:
    id: int
    name: str
    run_id: int
    job: str
    created_at: str
    attempt: int = 1
    content: bytes = b""
    # Set once the upload is finalized.
    digest: str | None = None
    expired: bool = False
    expires_at: str | None = None
    blocks: dict = field(default_factory=dict)

    @property
    def files(self):
        with zipfile.ZipFile(io.BytesIO(self.content)) as archive:
            return {name: archive.read(name).decode() for name in archive.namelist()}

    def replace_content(self, content):
        self.content, self.digest = content, digest(content)


class ArtifactService:
    def __init__(self, now):
        self.all = []
        # The attempt that each run is on. Names conflict only within one.
        self.attempts = {}
        self.storage = Server(self._store)
        # GitHub's ids do not grow with time.
        self._now, self._ids = now, itertools.count(10_000_000_000, -7)

    def add(self, name, run_id, job="job"):
        attempt = self.attempts.get(run_id, 1)
        self.all.append(Artifact(next(self._ids), name, run_id, job, self._now(), attempt))
        return self.all[-1]

    def rerun_all_jobs(self, run_id):
        """Unlike a re-run of some jobs, this loses the earlier attempts' artifacts."""
        self.all[:] = [artifact for artifact in self.all if artifact.run_id != run_id]

    def finalized(self, name=None, run_id=None):
        wanted = (a for a in self.all if name in (None, a.name) and run_id in (None, a.run_id))
        return [artifact for artifact in wanted if artifact.digest]

    def signed_url(self, artifact):
        return f"{self.storage.url}/{artifact.id}?sig=signed%2Bsecret%2Ffor-storage%3D"

    def respond(self, request):
        fields, method = request.json, request.path.removeprefix(SERVICE)
        run_id = int(fields["workflow_run_backend_id"].removeprefix("run-"))
        job, name = fields["workflow_job_run_backend_id"], fields.get("name")
        if method == "ListArtifacts":
            listed = [_listed(a) for a in self.finalized(fields.get("name_filter"), run_id)]
            return Reply(200, {"artifacts": listed[::-1]} if listed else {})
        if method == "CreateArtifact":
            if request.headers["Authorization"] != f"Bearer {runtime_token(run_id, job)}":
                return Reply(401, {"code": "unauthenticated", "msg": "invalid token"})
            return self._create(name, run_id, job, fields.get("expires_at"))
        found = [a for a in self.all if (a.name, a.run_id, a.job) == (name, run_id, job)]
        if not found:
            return Reply(404, {"code": "not_found", "msg": "artifact not found"})
        artifact = found[-1]
        if method == "GetSignedArtifactURL":
            return Reply(200, {"signed_url": self.signed_url(artifact)})
        if method == "DeleteArtifact":
            self.all.remove(artifact)
        elif (fields["size"], fields["hash"]) == (
            str(len(artifact.content)),
            digest(artifact.content),
        ):
            artifact.digest = fields["hash"]
        else:
            return Reply(400, {"code": "invalid_argument", "msg": "size or hash differs"})
        return Reply(200, {"ok": True, "artifact_id": str(artifact.id)})

    def _create(self, name, run_id, job, expires_at):
        if re.search(r'["<>:|*?\r\n\\/]', name):
            return Reply(400, {"code": "invalid_argument", "msg": "invalid name"})
        wanted = (name, run_id, self.attempts.get(run_id, 1))
        if any((a.name, a.run_id, a.attempt) == wanted for a in self.all):
            return Reply(409, {"code": "already_exists", "msg": "this name already exists"})
        artifact = self.add(name, run_id, job)
        artifact.expires_at, url = expires_at, self.signed_url(artifact)
        return Reply(200, {"ok": True, "signed_upload_url": url})

    def _store(self, request):
        if "Authorization" in request.headers or request.query.get("sig") != SIGNATURE:
            return Reply(403, b"<Error><Code>AuthenticationFailed</Code></Error>")
        [artifact] = [a for a in self.all if request.path == f"/{a.id}"]
        if request.method == "GET":
            return Reply(200, artifact.content)
        if request.query["comp"] == "block":
            artifact.blocks[request.query["blockid"]] = request.body
        else:
            ids = re.findall("<Latest>(.*?)</Latest>", request.body.decode())
            artifact.content = b"".join(artifact.blocks[block] for block in ids)
        return Reply(201)


def _listed(artifact):
    return {
        "workflow_run_backend_id": f"run-{artifact.run_id}",
        "workflow_job_run_backend_id": artifact.job,
        "database_id": str(artifact.id),
        "name": artifact.name,
        "digest": artifact.digest,
        "created_at": artifact.created_at,
    }
