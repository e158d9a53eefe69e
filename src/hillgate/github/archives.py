"""Artifacts' names and their zip files."""

import contextlib
import hashlib
import io
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import IO, Literal

from hillgate.github.calls import GitHubError, call_once, retrying
from hillgate.system import limits
from hillgate.system.net.client import HttpClient

RESULTS = "results.json"
# Beside a scheduled run's results: the last accepted result, which thus outlives its own artifact.
ACCEPTED = "accepted.json"
_BLOCK_BYTES = 8 * limits.MIB

# By name. A large file comes in pieces, so that it is never whole in memory.
Files = Mapping[str, bytes | Iterable[bytes]]


def suite_suffix(suite: str | None) -> str:
    """Text that is safe in an artifact's name and in an HTML comment, and unique to the suite."""
    if not suite:
        return ""
    slug = re.sub(r"[^a-z0-9._]+", "-", suite.lower())[:60].strip("-")
    if slug == suite:
        return f"-{slug}"
    return f"-{slug}.{hashlib.sha256(suite.encode(errors='replace')).hexdigest()[:8]}"


def artifact_name(kind: str, suite: str | None) -> str:
    return f"hillgate-{kind}{suite_suffix(suite)}"


def shard_name(
    shard: tuple[int, int], suite: str | None, note: Literal["", "again", "skipped"] = ""
) -> str:
    return artifact_name(f"shard-{shard[0]}of{shard[1]}{note}", suite)


def all_shards_skipped(names: Collection[str], suite: str | None) -> bool:
    counts = {int(found[1]) for name in names if (found := re.search(r"of(\d+)skipped", name))}
    return any(
        all(shard_name((index, count), suite, "skipped") in names for index in range(1, count + 1))
        for count in counts - {0}
    )


def is_shard(name: str, suite: str | None) -> bool:
    pattern = r"hillgate-shard-\d+of\d+(again)?" + re.escape(suite_suffix(suite))
    return bool(re.fullmatch(pattern, name))


def pack(files: Files, into: IO[bytes]) -> None:
    # The usual level takes several times as long, which shows with large results.
    with zipfile.ZipFile(into, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            if isinstance(content, bytes):
                archive.writestr(name, content)
            else:
                with archive.open(name, "w") as member:
                    member.writelines(content)


def blocks(archive: IO[bytes]) -> Iterator[bytes]:
    archive.seek(0)
    while block := archive.read(_BLOCK_BYTES):
        yield block


def digest(archive: IO[bytes]) -> str:
    hashed = hashlib.sha256()
    for block in blocks(archive):
        hashed.update(block)
    return f"sha256:{hashed.hexdigest()}"


@contextlib.contextmanager
def fetch(http: HttpClient, signed_url: str) -> Iterator[IO[bytes]]:
    """The URL carries its own permission, and the storage host must never see a token."""
    with contextlib.ExitStack() as files:

        def attempt() -> IO[bytes]:
            # A file for each attempt, since one that timed out may still be writing.
            files.close()
            file = files.enter_context(tempfile.TemporaryFile())
            call_once(http, "GET", signed_url, into=file)
            file.seek(0)
            return file

        yield retrying(http, attempt)


def unpack(archive: IO[bytes], expected_digest: str | None) -> dict[str, bytes]:
    """The results files of an artifact that anyone may have made. Nothing is extracted to disk."""
    if expected_digest and digest(archive) != expected_digest:
        raise GitHubError("the download does not match its digest")
    try:
        with zipfile.ZipFile(archive) as opened:
            names = [RESULTS, *({ACCEPTED} & set(opened.namelist()))]
            return {name: _read(opened, opened.getinfo(name)) for name in names}
    except KeyError:
        raise GitHubError(f"the artifact holds no {RESULTS}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError):
        raise GitHubError("the artifact is not a readable zip file") from None


def _read(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # zipfile bounds what it inflates for these two methods only, and only in a sized read.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile
    if member.file_size > limits.RESULTS_BYTES:
        limit = limits.RESULTS_BYTES // limits.MIB
        raise GitHubError(f"{member.filename} unpacks to more than the limit of {limit} MiB")
    # In one read, the packed file and a second copy of the unpacked one would be in memory too.
    with archive.open(member) as file, io.BytesIO() as unpacked:
        shutil.copyfileobj(file, unpacked)
        return unpacked.getvalue()
