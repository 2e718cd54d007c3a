import asyncio

from hotplate.cloud.connections import Clouds
from hotplate.services.neutron import NEUTRON


def test_a_reply_is_reused_once_and_never_across_a_write(sandbox_world):
    async def read():
        clouds = Clouds()
        cloud = await clouds.connect(sandbox_world.cloud)
        seen = []

        async def look():
            before = cloud.requests["network"]
            found = await NEUTRON.on(cloud).get("networks", query={"name": "n"})
            seen.append((len(found["networks"]), cloud.requests["network"] - before))

        with cloud.reading_twice():
            for _ in range(3):
                await look()
            await NEUTRON.on(cloud).post("networks", json={"network": {"name": "n"}})
            await look()
        await look()
        clouds.close()
        return seen

    assert asyncio.run(read()) == [(0, 1), (0, 0), (0, 1), (1, 1), (1, 1)]
