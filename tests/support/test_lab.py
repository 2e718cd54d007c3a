"""What parallel tests rely on in the lab itself."""

from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.mark.real
def test_keystone_keeps_parallel_callers_apart(lab_world):
    """A new application credential takes its roles from the token that Keystone thinks is the caller's."""

    def roles_seen(api):
        path, seen = f"users/{api.user_id}/application_credentials", set()
        for number in range(25):
            made = api.post("identity", path, {"application_credential": {"name": f"c{number}"}})
            seen |= {role["name"] for role in made["application_credential"]["roles"]}
        return seen

    roles = ("admin", "member", "reader") * 2
    callers = [lab_world.add_user(f"u{number}", role)[1] for number, role in enumerate(roles)]
    with ThreadPoolExecutor(len(callers)) as pool:
        found = list(pool.map(roles_seen, callers))
    assert found == [{"admin", "manager", "member", "reader"}, {"member", "reader"}, {"reader"}] * 2
