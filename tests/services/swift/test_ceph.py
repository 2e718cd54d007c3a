"""Containers on Ceph's gateway."""

import pytest

import hotplate
from tests.services.swift import test_containers as swift
from tests.services.swift.scenarios.container import SCENARIO
from tests.support.object_stores import use_ceph
from tests.support.scenario import live_through

pytestmark = pytest.mark.real


@pytest.fixture
def ceph(lab_world):
    use_ceph(lab_world)
    return lab_world


def test_life_cycle(ceph):
    live_through(SCENARIO, ceph)


@pytest.mark.parametrize(
    "check",
    [
        swift.test_objects_are_deleted_only_with_purge_on_delete,
        swift.test_someone_elses_container_is_neither_taken_over_nor_purged,
    ],
)
def test_it_is_as_on_swift(ceph, check):
    check(ceph)


def test_a_name_that_is_too_short_is_refused_by_the_plan(ceph):
    with pytest.raises(hotplate.Refused, match="does not take 'ab' as a container's name"):
        ceph.stack().plan(swift.container(ceph, name="ab"))
