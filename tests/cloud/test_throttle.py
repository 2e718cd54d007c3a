"""Being a good neighbour: how many requests are in flight, and whose turn is next."""

import asyncio
import threading
import time

import pytest

from hotplate.cloud.throttle import Throttle
from hotplate.cloud.wire import Request, Wire
from tests.support.world import resource


@pytest.mark.parametrize("most", [1, 3])
def test_parallel_caps_the_requests_in_flight(sandbox_world, monkeypatch, most):
    exchange, lock, in_flight, counts = Wire._exchange, threading.Lock(), [], []

    def counted(self, request, *more):
        with lock:
            in_flight.append(request)
            counts.append(len(in_flight))
        try:
            time.sleep(0.005)
            return exchange(self, request, *more)
        finally:
            with lock:
                in_flight.pop()

    monkeypatch.setattr(Wire, "_exchange", counted)
    file = sandbox_world.template({f"v{n}": resource("Cinder::Volume", size=1) for n in range(6)})
    assert sandbox_world.cli("apply", "s", "-t", file, "--yes", "--parallel", most).code == 0
    assert max(counts) <= most < len(counts)


def test_one_burst_of_429s_halves_it_once_and_good_answers_bring_it_back():
    throttle, began = Throttle(8), time.monotonic() - 0.01
    for _ in range(8):
        throttle.push_back(began)
    assert throttle.allowed == 4
    for expected in (2, 1, 1):
        throttle.push_back(time.monotonic())
        assert throttle.allowed == expected
    for _ in range(100):
        throttle.answered("list", time.monotonic())
    assert throttle.allowed == 8


def test_an_answer_is_slow_only_beside_those_of_its_kind():
    def answer(label, seconds):
        throttle.answered(Request("compute", "POST", "", label).kind, time.monotonic() - seconds)
        return throttle.allowed

    throttle = Throttle(8)
    assert answer("POST /os-keypairs", 0.01) == answer("POST /servers/a/action", 0.01) == 8
    assert answer("POST /servers", 30) == 8
    assert answer("POST /servers/b/action", 30) == 4


def test_a_queue_for_one_service_leaves_no_other_idle_and_a_cancelled_wait_takes_no_turn():
    async def order_of_turns():
        throttle, order = Throttle(2), []

        async def request(service):
            async with throttle.turn(service):
                order.append(service)
                await asyncio.sleep(0)

        services = [*["network"] * 5, "image", "compute"]
        tasks = [asyncio.create_task(request(service)) for service in services]
        await asyncio.sleep(0)
        tasks[5].cancel()
        await asyncio.wait(tasks)
        return order

    order = asyncio.run(order_of_turns())
    assert order.index("compute") <= 3 and sorted(order) == ["compute", *["network"] * 5]
