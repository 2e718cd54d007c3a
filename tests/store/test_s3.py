"""What is particular to S3. test_every_store.py has the rest."""

import asyncio
import json
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest

from hotplate import OperationError, Refused
from hotplate.store import lease, s3_objects
from tests.store.places import Bucket, batch, tokens
from tests.support.object_stores import S3Server, run_minio
from tests.support.web import Page
from tests.support.world import resource


def apply(place, resources=None):
    world = place.world
    template = world.template(resources or {"net": resource("Neutron::Net")})
    return world.cli("apply", "s", "-t", template, "--yes", "--state", place.url)


@pytest.mark.parametrize(
    "url", ["s3://", "s3://a", "s3://me:sesame@state", "s3://state//x", "s3://state/..", "s3:/state"]
)
def test_a_wrong_url_is_refused_and_not_quoted(sandbox_world, web, monkeypatch, url):
    S3Server(web.url("")).use(monkeypatch)
    ran = sandbox_world.cli("list", "--state", url)
    assert (ran.code, "sesame" in ran.err, "s3://BUCKET" in ran.err, web.requests) == (2, False, True, [])


def test_missing_settings_and_a_missing_client_are_explained(sandbox_world, web, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", web.url(""))
    ran = sandbox_world.cli("list", "--state", "s3://state")
    assert (ran.code, "AWS_ACCESS_KEY_ID" in ran.err, web.requests) == (1, True, [])
    monkeypatch.setitem(sys.modules, "botocore.session", None)
    ran = sandbox_world.cli("list", "--state", "s3://state")
    assert (ran.code, "pip install 'hotplate[s3]'" in ran.err) == (2, True)


def test_a_404_that_is_not_s3s_does_not_read_as_an_empty_store(sandbox_world, web, monkeypatch):
    S3Server(web.url("")).use(monkeypatch)
    ran = sandbox_world.cli("list", "--state", "s3://state")
    assert (ran.code, "S3 answered 404" in ran.err) == (1, True)


@pytest.mark.parametrize("page", [b"<html>Maintenance</html>", b"<!DOCTYPE html><p>Log in<br>"])
def test_a_page_is_not_taken_for_s3s_answer(sandbox_world, web, monkeypatch, page):
    world = sandbox_world
    S3Server(web.url("")).use(monkeypatch)
    web.pages = SimpleNamespace(get=lambda path: Page(page))
    template = world.template({})
    for command in (["list"], ["apply", "s", "-t", template, "--yes"]):
        ran = world.cli(*command, "--state", "s3://state")
        assert (ran.code, "a page that is not S3's own" in ran.err) == (1, True), ran.err


def test_the_doctor_passes_a_private_bucket(bucket):
    bucket.client.create_bucket(Bucket=bucket.name)
    assert bucket.world.cli("doctor", "--state", bucket.url).code == 0
    assert apply(bucket).code == 0
    assert bucket.world.cli("doctor", "--state", bucket.url).code == 0


def test_other_stores_do_not_load_the_client():
    code = "import sys, hotplate.store.swift, hotplate.store.s3; sys.exit('botocore' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_wrong_key_is_explained_and_not_shown(bucket, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-sesame")
    ran = apply(bucket)
    assert (ran.code, "403" in ran.err, "AWS_SECRET_ACCESS_KEY" in ran.err) == (1, True, True), ran.err
    assert "sesame" not in ran.err and bucket.world.leftovers() == []


def test_secrets_need_a_key_before_any_write(bucket):
    ran = apply(bucket, {"word": resource("Heat::RandomString")})
    assert (ran.code, "HOTPLATE_STATE_KEY" in ran.err) == (1, True)
    assert bucket.name not in [entry["Name"] for entry in bucket.client.list_buckets()["Buckets"]]


def make_public(bucket):
    everyone = {"Effect": "Allow", "Principal": {"AWS": ["*"]}, "Action": ["s3:GetObject"]}
    policy = {
        "Version": "2012-10-17",
        "Statement": [{**everyone, "Resource": [f"arn:aws:s3:::{bucket.name}/*"]}],
    }
    bucket.client.put_bucket_policy(Bucket=bucket.name, Policy=json.dumps(policy))


def test_doctor_sees_that_a_bucket_was_made_public(bucket):
    assert apply(bucket).code == bucket.world.cli("doctor", "--state", bucket.url).code == 0
    make_public(bucket)
    assert "is public" in bucket.world.cli("doctor", "--state", bucket.url).err


def test_a_public_bucket_is_refused(bucket, request):
    bucket.client.create_bucket(Bucket=bucket.name)
    make_public(bucket)
    if "minio" in request.node.name:  # Ceph tells a stranger nothing about an empty bucket
        assert "is public" in bucket.world.cli("doctor", "--state", bucket.url).err
    ran = apply(bucket)
    assert (ran.code, "is public" in ran.err, bucket.names(), bucket.world.leftovers()) == (1, True, [], [])


def check_refused_as_unconditional(bucket):
    ran = apply(bucket)
    assert (ran.code, "does not honour If-None-Match" in ran.err) == (1, True), ran.err
    assert bucket.names() == bucket.world.leftovers() == []


@pytest.mark.parametrize("condition", ["IfNoneMatch", "IfMatch"])
def test_a_server_that_overlooks_a_condition_is_refused(bucket, monkeypatch, condition):
    call = s3_objects.Bucket.call

    def without(self, operation, **arguments):
        arguments.pop(condition, None)
        return call(self, operation, **arguments)

    monkeypatch.setattr(s3_objects.Bucket, "call", without)
    check_refused_as_unconditional(bucket)


@pytest.mark.exhaustive
def test_a_minio_from_before_conditional_writes_is_refused(sandbox_world, tmp_path, monkeypatch):
    with run_minio(tmp_path, "2024.02.06.21.36.22") as server:
        check_refused_as_unconditional(Bucket(sandbox_world, server, monkeypatch))


async def test_writes_whose_replies_are_lost_count_once(bucket, monkeypatch):
    call = s3_objects.Bucket.call

    async def twice(self, operation, **arguments):
        if operation == "put_object":
            await call(self, operation, **arguments)
        return await call(self, operation, **arguments)

    monkeypatch.setattr(s3_objects.Bucket, "call", twice)
    async with bucket.open() as store:
        writer = await store.lock(bucket.key, "ann", 0)
        await writer.commit(batch("a"))
        await writer.release()
        assert await tokens(store, bucket.key) == ["a"]
    assert bucket.names("/lease") == []


async def test_a_lease_is_renewed_and_once_it_has_expired_one_of_a_crowd_gets_it(bucket, monkeypatch):
    monkeypatch.setattr(lease, "_machine", lambda: "")
    async with bucket.open() as store, bucket.open() as other:
        writer = await store.lock(bucket.key, "ann", 0)
        await writer.commit(batch("a"))
        [name] = bucket.names("/lease")
        before = bucket.read(name)
        await writer._hold._lease.renew()
        assert bucket.read(name) != before
        with pytest.raises(Refused, match="locked by ann"):
            await other.lock(bucket.key, "bob", 0)

        find = s3_objects.S3Folder.find
        await asyncio.sleep(2)
        expired = await find(writer._hold._lease._folder, "lease")
        assert 1 <= expired.age < lease.SECONDS

        async def a_minute_later(folder, name):
            found = await find(folder, name)
            return replace(found, age=found.age + lease.SECONDS) if found.etag == expired.etag else found

        monkeypatch.setattr(s3_objects.S3Folder, "find", a_minute_later)
        crowd = (other.lock(bucket.key, "bob", 0) for _ in range(8))
        outcomes = await asyncio.gather(*crowd, return_exceptions=True)
        [successor] = [outcome for outcome in outcomes if not isinstance(outcome, Refused)]
        with pytest.raises(lease.LeaseLost, match="now held by bob"):
            await writer._hold._lease.renew()
        with pytest.raises(OperationError, match="now held by bob"):
            await writer.commit(batch("stale"))
        await writer.release()
        await successor.commit(batch("b"))
        await successor.release()
        assert await tokens(other, bucket.key) == ["a", "b"]
