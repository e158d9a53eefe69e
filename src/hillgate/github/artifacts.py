"""This workflow run's artifacts, through the service that actions/upload-artifact uses.

The REST API cannot upload. The requests keep to what both GitHub and act accept: a zip file,
version 4, and blocks sent in order.
"""

import base64
import re
import tempfile
from collections.abc import Mapping
from datetime import datetime, timedelta, timezone
from typing import IO, Any
from urllib.parse import urljoin

import msgspec
from msgspec import Struct

from hillgate.github import archives
from hillgate.github.calls import GitHubError, call, decode
from hillgate.system.net.client import HttpClient

_SERVICE = "/twirp/github.actions.results.api.v1.ArtifactService/"
_STORAGE_HEADERS = {"x-ms-version": "2023-11-03"}
_NOT_FOUND, _CONFLICT = 404, 409
# The longest retention that GitHub allows any repository.
_MOST_DAYS = 400


class NameTakenError(GitHubError):
    """This attempt of the run already has an artifact of that name."""


class RunArtifact(msgspec.Struct):
    name: str
    database_id: int = 0
    workflow_run_backend_id: str = ""
    workflow_job_run_backend_id: str = ""
    digest: str | None = None
    created_at: datetime | None = None

    @property
    def order(self) -> tuple[float, int]:
        """Ids do not grow with time, so they only break a tie."""
        return self.created_at.timestamp() if self.created_at else 0, self.database_id


class _Answer(msgspec.Struct):
    """The fields of all five methods' replies. Empty ones are left out."""

    ok: bool = False
    signed_upload_url: str = ""
    signed_url: str = ""
    artifact_id: int = 0
    artifacts: list[RunArtifact] = []


class Upload(Struct, frozen=True):
    artifact_id: int
    replaced: bool


class RunArtifacts:
    def __init__(self, environ: Mapping[str, str], http: HttpClient) -> None:
        self._url = environ.get("ACTIONS_RESULTS_URL", "")
        self._token = environ.get("ACTIONS_RUNTIME_TOKEN", "")
        self._longest_retention = environ.get("GITHUB_RETENTION_DAYS", "")
        self._http = http

    def upload(
        self, name: str, files: archives.Files, *, replace: bool = True, days: int | None = None
    ) -> Upload:
        """Without `days`, it is kept for as long as the repository allows."""
        with tempfile.TemporaryFile() as archive:
            archives.pack(files, archive)
            return self._upload(name, archive, self._expiry(days), replace=replace)

    def _expiry(self, days: int | None) -> dict[str, str]:
        """The service refuses a date beyond the repository's limit."""
        longest = self._longest_retention
        if days is None or days >= (int(longest) if longest.isdecimal() else _MOST_DAYS):
            return {}
        expiry = datetime.now(timezone.utc) + timedelta(days)
        return {"expires_at": f"{expiry:%Y-%m-%dT%H:%M:%SZ}"}

    def _upload(
        self, name: str, archive: IO[bytes], expiry: dict[str, str], *, replace: bool
    ) -> Upload:
        taken: list[RunArtifact] = []
        try:
            created = self._call("CreateArtifact", None, name=name, version=4, **expiry)
        except GitHubError as error:
            if error.status != _CONFLICT:
                raise
            taken = self._list(name_filter=name)
            if taken and not replace:
                raise NameTakenError(str(error)) from None
            for stored in taken:
                self._call("DeleteArtifact", stored, name=name)
            if not taken:
                self._delete_unlisted(name)
            created = self._call("CreateArtifact", None, name=name, version=4, **expiry)
        if not created.ok:
            raise GitHubError("the artifact service did not accept the name")
        self._put(created.signed_upload_url, archive)
        size, digest = str(archive.tell()), archives.digest(archive)
        finalized = self._call("FinalizeArtifact", name=name, size=size, hash=digest)
        if not finalized.ok:
            raise GitHubError("the artifact service did not accept the upload")
        return Upload(finalized.artifact_id, replaced=bool(taken))

    def newest(self) -> dict[str, RunArtifact]:
        """By name. A re-run job can leave two artifacts of one name."""
        return {item.name: item for item in sorted(self._list(), key=lambda a: a.order)}

    def download(self, stored: RunArtifact) -> dict[str, bytes]:
        url = self._call("GetSignedArtifactURL", stored, name=stored.name).signed_url
        with archives.fetch(self._http, url) as archive:
            return archives.unpack(archive, stored.digest)

    def _delete_unlisted(self, name: str) -> None:
        """An unlisted name is held by our own request whose reply was lost, or by another job."""
        try:
            self._call("DeleteArtifact", name=name)
        except GitHubError as error:
            if error.status != _NOT_FOUND:
                raise
            raise NameTakenError("another job is uploading an artifact of that name") from None

    def _list(self, **filters: str) -> list[RunArtifact]:
        return self._call("ListArtifacts", None, **filters).artifacts

    def _put(self, url: str, archive: IO[bytes]) -> None:
        listed = ""
        for number, block in enumerate(archives.blocks(archive)):
            block_id = base64.b64encode(b"%012d" % number).decode()
            call(
                self._http,
                "PUT",
                url,
                params={"comp": "block", "blockid": block_id},
                headers=_STORAGE_HEADERS,
                data=block,
            )
            listed += f"<Latest>{block_id}</Latest>"
        call(
            self._http,
            "PUT",
            url,
            params={"comp": "blocklist"},
            headers={**_STORAGE_HEADERS, "x-ms-blob-content-type": "application/zip"},
            data=f'<?xml version="1.0" encoding="utf-8"?><BlockList>{listed}</BlockList>',
        )

    def _call(self, method: str, owner: RunArtifact | None = None, **fields: Any) -> _Answer:
        run, job = self._own_ids()
        ids = {
            "workflow_run_backend_id": (owner and owner.workflow_run_backend_id) or run,
            "workflow_job_run_backend_id": (owner and owner.workflow_job_run_backend_id) or job,
        }
        url = urljoin(self._url, _SERVICE + method)
        reply = call(self._http, "POST", url, token=self._token, json=ids | fields)
        try:
            return msgspec.convert(
                _snake_case(decode(reply, dict[str, Any])), _Answer, strict=False
            )
        except msgspec.ValidationError as error:
            raise GitHubError(f"the artifact service's reply is unusable ({error})") from None

    def _own_ids(self) -> tuple[str, str]:
        try:
            claims = msgspec.json.decode(base64.urlsafe_b64decode(self._token.split(".")[1] + "=="))
            scopes = [scope.split(":") for scope in claims["scp"].split()]
            _, run, job = next(scope for scope in scopes if scope[0] == "Actions.Results")
        except (LookupError, ValueError, StopIteration, msgspec.DecodeError):
            run = job = ""
        if not (run and self._url):
            raise GitHubError(
                "this runner offers no artifact service (ACTIONS_RESULTS_URL and "
                "ACTIONS_RUNTIME_TOKEN). On GitHub Enterprise Server, commit a results file and "
                "name it in the 'baseline' input"
            )
        return run, job


def _snake_case(value: Any) -> Any:
    """Protobuf's JSON may spell a field either way."""
    if isinstance(value, list):
        return [_snake_case(item) for item in value]
    if isinstance(value, dict):
        return {re.sub("([A-Z])", r"_\1", k).lower(): _snake_case(v) for k, v in value.items()}
    return value
