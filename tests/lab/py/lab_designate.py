"""Designate behind its API, in one process. Usage: lab_designate.py bootstrap|serve CONFIG_FILE

The central service, the worker and the producer's tasks that publish changes are the real ones. The name
server is a function, so no DNS packet is ever sent.
"""

import sys
import time

import designate.cmd

# isort: split
import designate.conf
import dns.exception
import dns.flags
import dns.message
import dns.rcode
import dns.rrset
import sqlalchemy
from designate import context, dnsutils, exceptions, policy, storage, utils
from designate.objects.adapters import DesignateAdapter
from designate.storage import sql
from oslo_log import log

CONF = designate.conf.CONF
NAME_SERVER = {"host": "127.0.0.1", "port": 1}  # only a label: nothing listens or connects there
POOL = {
    "ns_records": [{"hostname": "ns1.lab.invalid.", "priority": 1}],
    "nameservers": [NAME_SERVER],
    "targets": [{"type": "fake", "masters": [], "options": NAME_SERVER}],
}


def live_serial(condition, **values):
    query = f"SELECT serial FROM zones WHERE deleted = '0' AND action != 'DELETE' AND {condition} LIMIT 1"
    with sql.get_read_session() as session:
        return session.execute(sqlalchemy.text(query), values).scalar()


def answer(message, host, port=53, timeout=10):
    """The pool's name server is always up to date with the database. No other host answers."""
    if {"host": host, "port": port} != NAME_SERVER:
        raise dns.exception.Timeout
    name, response = message.question[0].name, dns.message.make_response(message)
    serial = live_serial("name = :name", name=name.to_text())
    if serial is None:
        response.set_rcode(dns.rcode.REFUSED)
    else:
        response.flags |= dns.flags.AA
        response.answer.append(dns.rrset.from_text(name, 0, "IN", "SOA", f". . {serial} 0 0 0 0"))
    return response


def refuse_transfer(zone_name, servers, source=None):
    raise exceptions.XFRFailure(f"The lab contacts no masters, so {zone_name} is not transferred.")


def bootstrap():
    from designate.manage.database import DatabaseCommands

    DatabaseCommands().sync()
    policy.init()
    admin, store = context.DesignateContext.get_admin_context(all_tenants=True), storage.get_storage()
    pool = store.get_pool(admin, CONF["service:central"].default_pool_id)
    store.update_pool(admin, DesignateAdapter.parse("YAML", POOL, pool))


def serve():
    from designate.central import service as central
    from designate.producer import tasks
    from designate.worker import service as worker

    dnsutils.send_dns_message, dnsutils.do_axfr = answer, refuse_transfer
    central.Service().start()
    worker.Service().start()
    due = {
        "increment_serial": tasks.PeriodicIncrementSerialTask(),
        # Short of a transfer, only recovery ends a secondary zone's update.
        "type = 'SECONDARY' AND action = 'UPDATE'": tasks.WorkerPeriodicRecovery(),
    }
    for task in due.values():
        task.on_partition_change(range(4096), None, None)
    # The producer would ask over RPC on every tick, which is too costly to do this often.
    while True:
        time.sleep(0.5)
        try:
            for condition, task in due.items():
                if live_serial(condition) is not None:
                    task()
        except Exception:
            log.getLogger(__name__).exception("Could not publish changes")


verb, config_file = sys.argv[1:]
utils.read_config("designate", [verb, "--config-file", config_file])
log.setup(CONF, "designate")
{"bootstrap": bootstrap, "serve": serve}[verb]()
