"""The few S3 requests that state needs. botocore finds the settings, signs and retries."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from email.utils import parsedate_to_datetime
from typing import Any

from hotplate.model.classes import dataclass
from hotplate.model.errors import InputError, OperationError

THREADS = 10
SETTINGS_HINT = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE; and AWS_ENDPOINT_URL unless it is Amazon's"
# Amazon answers 409 to the loser of two writes that overlap, and 404 to If-Match for what is gone.
UNMET = ("PreconditionFailed", "ConditionalRequestConflict", "NoSuchKey")


class S3Error(OperationError):
    code = ""


def _is_s3s_own(operation: str, headers: Any, body: Any) -> bool:
    """By its form, since not every server sends Amazon's request id, and some call an empty body HTML."""
    if operation in ("GetObject", "HeadObject"):
        is_object = all(name in headers for name in ("etag", "date", "last-modified"))
        return is_object and "html" not in headers.get("content-type", "")
    if operation == "ListObjectsV2":
        return b"ListBucketResult" in body or b"<Error>" in body  # botocore retries the second
    return b"<html" not in body.lower()


class Bucket:
    def __init__(self, name: str, where: str) -> None:
        try:
            import botocore.session
        except ImportError:
            raise InputError(
                "state in S3 needs the botocore package", hint="pip install 'hotplate[s3]'"
            ) from None
        self.name, self.where = name, where
        self._session = botocore.session.get_session()
        self._clients: dict[bool, Any] = {}
        self._making = threading.Lock()
        self._threads = ThreadPoolExecutor(THREADS)

    async def call(self, operation: str, *, anonymous: bool = False, **arguments: Any) -> dict[str, Any]:
        def send() -> dict[str, Any]:
            reply: dict[str, Any] = getattr(self._client(anonymous), operation)(Bucket=self.name, **arguments)
            return {**reply, "Body": reply["Body"].read()} if "Body" in reply else reply

        running = asyncio.get_running_loop().run_in_executor(self._threads, self._explaining, send)
        try:
            return await asyncio.shield(running)
        except (
            asyncio.CancelledError
        ):  # a thread cannot be stopped, and its write must not land after our next
            await asyncio.gather(running, return_exceptions=True)
            raise

    async def create(self) -> None:
        region = self._client(False).meta.region_name
        is_usual = region in (None, "us-east-1", "aws-global")
        placement: dict[str, Any] = (
            {} if is_usual else {"CreateBucketConfiguration": {"LocationConstraint": region}}
        )
        try:
            await self.call("create_bucket", **placement)
        except S3Error as error:
            if error.code not in ("BucketAlreadyOwnedByYou", "OperationAborted"):
                raise OperationError(
                    str(error), hint=f"there is no bucket '{self.name}': make it first"
                ) from None

    def close(self) -> None:
        self._threads.shutdown(wait=False)
        for client in self._clients.values():
            client.close()

    def _client(self, anonymous: bool) -> Any:
        from botocore import UNSIGNED
        from botocore.config import Config

        with self._making:
            if anonymous not in self._clients:
                config = Config(
                    connect_timeout=10,
                    read_timeout=30,
                    retries={"mode": "standard"},
                    signature_version=UNSIGNED if anonymous else None,
                    # Many servers other than Amazon's reject the newer checksums. Gzip has its own.
                    request_checksum_calculation="when_required",
                    response_checksum_validation="when_required",
                )
                self._clients[anonymous] = self._session.create_client("s3", config=config)
                # Under this name it comes before botocore's own check, which makes a 500 of what is not XML.
                self._clients[anonymous].meta.events.register("before-parse.*.*", self._check_reply)
            return self._clients[anonymous]

    def _check_reply(self, operation_model: Any, response_dict: dict[str, Any], **_: Any) -> None:
        """botocore takes any 200 for success, and a web page for an empty list."""
        operation, status = operation_model.name, response_dict["status_code"]
        if status < 300 and not _is_s3s_own(operation, response_dict["headers"], response_dict["body"]):
            raise S3Error(
                f"cannot use {self.where}: {operation} was answered with a page that is not S3's own ({status})",
                hint="check that AWS_ENDPOINT_URL names the S3 API, and not a console, a proxy or a maintenance page",
            )

    def _explaining(self, send: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        from botocore import exceptions

        try:
            return send()
        except exceptions.ClientError as error:
            status, said = error.response["ResponseMetadata"]["HTTPStatusCode"], error.response["Error"]
            cause = (
                f"S3 answered {status} to {error.operation_name}: {said.get('Message') or said.get('Code')}"
            )
            problem = S3Error(
                f"cannot use {self.where}: {cause}", hint=SETTINGS_HINT if status == 403 else None
            )
            problem.code = {412: "PreconditionFailed", 501: "NotImplemented"}.get(
                status, said.get("Code", "")
            )
            raise problem from None
        except (
            exceptions.ConnectionError,
            exceptions.HTTPClientError,
            exceptions.IncompleteReadError,
        ) as error:
            raise OperationError(f"cannot use {self.where}: {error}") from None
        except (exceptions.BotoCoreError, ValueError) as error:
            raise OperationError(f"cannot use {self.where}: {error}", hint=SETTINGS_HINT) from None


@dataclass(frozen=True)
class Found:
    data: bytes
    etag: str
    age: float  # in seconds, by the server's clock


@dataclass(frozen=True)
class S3Folder:
    bucket: Bucket
    parts: tuple[str, ...] = ()

    def __truediv__(self, part: str) -> "S3Folder":
        return replace(self, parts=(*self.parts, part))

    async def find(self, name: str) -> Found | None:
        if (reply := await self._if_there("get_object", Key=self._key(name))) is None:
            return None
        now = parsedate_to_datetime(reply["ResponseMetadata"]["HTTPHeaders"]["date"])
        # Older Ceph never matches a quoted tag, and the others take both forms.
        return Found(reply["Body"], reply["ETag"].strip('"'), (now - reply["LastModified"]).total_seconds())

    async def get(self, name: str) -> bytes | None:
        reply = await self._if_there("get_object", Key=self._key(name))
        return None if reply is None else bytes(reply["Body"])

    async def swap(self, name: str, data: bytes, etag: str | None) -> bool:
        """Write, if the object still has this tag; or for None, if there is no object."""
        request: dict[str, Any] = {"Key": self._key(name), "Body": data}
        request |= {"IfMatch": etag} if etag else {"IfNoneMatch": "*"}
        try:
            try:
                await self.bucket.call("put_object", **request)
            except S3Error as error:
                if error.code != "NoSuchBucket":
                    raise
                await self.bucket.create()
                await self.bucket.call("put_object", **request)
        except S3Error as error:
            if error.code not in UNMET:
                raise
            return False
        return True

    async def add(self, name: str, data: bytes) -> bool:
        return await self.swap(name, data, None) or await self.get(name) == data  # ours, if a reply was lost

    async def delete(self, name: str) -> None:
        await self._if_there("delete_object", Key=self._key(name))

    async def names(self) -> list[str]:
        prefix, names = self._key(""), []
        position: dict[str, Any] = {}
        while page := await self._if_there("list_objects_v2", Prefix=prefix, Delimiter="/", **position):
            names += [entry["Key"] for entry in page.get("Contents", ())]
            names += [entry["Prefix"] for entry in page.get("CommonPrefixes", ())]
            if not page.get("IsTruncated"):
                break
            position = {"ContinuationToken": page["NextContinuationToken"]}
        # A web console shows an empty folder by an object with the folder's own name.
        return [name.removeprefix(prefix).rstrip("/") for name in names if name != prefix]

    async def is_public(self, name: str) -> bool:
        with suppress(S3Error):
            return bool(await self.bucket.call("head_object", anonymous=True, Key=self._key(name)))
        return False

    async def admits_strangers(self, name: str) -> bool:
        """For a name that has no object. A private bucket does not tell them so."""
        try:
            await self.bucket.call("get_object", anonymous=True, Key=self._key(name))
        except S3Error as error:
            return error.code == "NoSuchKey"
        return True

    def _key(self, name: str) -> str:
        return "/".join((*self.parts, name))

    async def _if_there(self, operation: str, **arguments: Any) -> dict[str, Any] | None:
        try:
            return await self.bucket.call(operation, **arguments)
        except S3Error as error:
            if error.code not in ("NoSuchKey", "NoSuchBucket"):
                raise
            return None
