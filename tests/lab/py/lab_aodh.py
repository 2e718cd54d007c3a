"""Aodh's API, with stand-ins for Gnocchi and for the evaluator."""

import sys
from types import SimpleNamespace

import pecan
from aodh import queue, service
from aodh.api import app
from aodh.api.controllers.v2.alarm_rules import gnocchi
from aodh.api.controllers.v2.alarms import ALARM_REASON_MANUAL, AlarmController

METHODS = ["mean", "sum", "last", "max", "min", "std", "median", "first", "count"]
GNOCCHI = SimpleNamespace(
    capabilities=SimpleNamespace(
        list=lambda: {"aggregation_methods": METHODS + [f"rate:{m}" for m in METHODS]}
    ),
    aggregates=SimpleNamespace(fetch=lambda **query: {}),
)


def application():
    conf = service.prepare_service(sys.argv[1:], with_gmr=False)
    gnocchi.client = SimpleNamespace(Client=lambda *arguments, **options: GNOCCHI)
    notify_of_set_states(queue.AlarmNotifier(conf))
    return app.load_app(conf)


def notify_of_set_states(notifier):
    """Aodh itself only stores a state that is set. Here it goes to the notifier, as an evaluator's verdict does."""
    find, record = AlarmController._enforce_rbac, AlarmController._record_change

    def remember(self, rule):
        alarm = find(self, rule)
        pecan.request.environ["lab.alarm"] = alarm, alarm.state
        return alarm

    def notify(self, *arguments, **options):
        record(self, *arguments, **options)
        if options.get("type") == "state transition":
            alarm, previous = pecan.request.environ["lab.alarm"]
            if alarm.enabled and (alarm.repeat_actions or alarm.state != previous):
                notifier.notify(alarm, previous, ALARM_REASON_MANUAL, {})

    AlarmController._enforce_rbac, AlarmController._record_change = remember, notify
