"""Each type's scenario, imported whole and then handed to another stack."""

import pytest

from hotplate.hot import type_index
from tests.safety.test_every_type import templates
from tests.services.test_life_cycle import SCENARIOS
from tests.support.world import actions, ids


@pytest.mark.exhaustive
@pytest.mark.parametrize("scenario", SCENARIOS)
def test_it_is_imported_and_handed_over_as_it_is(sandbox_world, scenario):
    world = sandbox_world
    one, two = (world.stack(name, admin=scenario.admin) for name in ("one", "two"))
    one.apply(template := next(templates(world, scenario)))
    made = {
        entry.address: entry.id for entry in one.resources() if not type_index.find_type(entry.type).local
    }
    for address in made:
        one.forget(address, allow_data_loss=True)
    imported = one.apply(template, environments=[{"hotplate": {"imports": made}}])
    assert actions(imported) == dict.fromkeys(made, "import") and one.plan().empty
    one.move("*", to="two")
    assert two.apply(template).changes == one.apply().changes == ()
    assert made.items() <= ids(two).items()
    one.destroy()
    two.destroy()
    if scenario.type == "OS::Keystone::UserRoleAssignment":  # it owns the member's only role, once imported
        assert world.admin.list("identity", "role_assignments", **{"user.id": world.api.user_id}) == []
    else:
        assert world.leftovers() == []
