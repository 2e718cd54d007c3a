"""Trove's API, with stand-ins for its task manager and its guests. As a program, it makes the tables and datastores.

An instance gets a real port in the service's project, but no server or volume. Its databases and users are a file in
`data/trove`. One whose name ends in `lab-fail` ends in ERROR.
"""

import contextlib
import json
import os
import shutil
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

os.environ["NO_EVENTLET_MONKEYPATCH"] = "1"

from novaclient.exceptions import NotFound
from trove.common import cfg, clients_admin, pagination

DATASTORES = {"mysql": ("8.0", "8.4"), "mariadb": ("11.4",)}  # the last version is the default
GUESTS = Path("data/trove")  # the lab starts its programs in its own folder
LAG = 0.2
_writing = threading.Lock()


def later(work, /, *arguments, **options):
    threading.Timer(LAG, work, arguments, options).start()


def cast(method):
    """As with a real agent, the API answers before this is done."""
    return lambda *arguments: later(method, *arguments)


class Guest:
    def __init__(self, context, instance_id, manager=None):
        self.file = GUESTS / instance_id

    def read(self):
        return json.loads(self.file.read_text()) if self.file.exists() else {"databases": {}, "users": {}}

    @contextlib.contextmanager
    def changing(self, table):
        with _writing:
            state = self.read()
            yield state[table]
            GUESTS.mkdir(exist_ok=True)
            (GUESTS / "new").write_text(json.dumps(state))
            (GUESTS / "new").replace(self.file)

    def _page(self, table, limit, marker, include_marker):
        entries = self.read()[table]
        keys, following = pagination.paginate_list(entries, limit, marker, include_marker)
        return [entries[key] for key in keys], following

    def list_databases(self, limit=None, marker=None, include_marker=False):
        return self._page("databases", limit, marker, include_marker)

    def list_users(self, limit=None, marker=None, include_marker=False):
        return self._page("users", limit, marker, include_marker)

    def get_user(self, username, hostname):
        return self.read()["users"].get(f"{username}@{hostname}")

    def list_access(self, username, hostname):
        return self.get_user(username, hostname)["_databases"]

    def get_volume_info(self):
        return {"used": 0.1, "total": 1}

    def put_databases(self, new):
        with self.changing("databases") as databases:
            databases.update({each["_name"]: each for each in new})

    def put_users(self, new):
        with self.changing("users") as users:
            users.update({f"{each['_name']}@{each['_host']}": each for each in new})

    create_database, create_user = cast(put_databases), cast(put_users)

    @cast
    def delete_database(self, database):
        with self.changing("databases") as databases:
            databases.pop(database["_name"], None)

    @cast
    def delete_user(self, user):
        with self.changing("users") as users:
            users.pop(f"{user['_name']}@{user['_host']}", None)

    def change_passwords(self, changed):
        with self.changing("users") as users:
            for each in changed:
                users[f"{each['name']}@{each['host']}"]["_password"] = each["password"]

    def grant_access(self, username, hostname, names):
        for name in names:
            self.revoke_access(username, hostname, name)
            with self.changing("users") as users:
                users[f"{username}@{hostname}"]["_databases"].append(
                    {"_name": name, "_collate": None, "_character_set": None}
                )

    def revoke_access(self, username, hostname, name):
        with self.changing("users") as users:
            user = users[f"{username}@{hostname}"]
            user["_databases"] = [each for each in user["_databases"] if each["_name"] != name]


class Servers:
    """A server has its instance's id, and is always up."""

    def get(self, server_id):
        if not server_id:
            raise NotFound(404)
        return SimpleNamespace(id=server_id, status="ACTIVE")

    def list(self, search_opts, limit):
        return [self.get(tag.rpartition("_")[2]) for tag in search_opts["tags-any"].split(",") if tag]


def nova(context, region_name=None):
    real = clients_admin.nova_client_trove_admin(context)
    groups = SimpleNamespace(list=lambda **options: [])
    return SimpleNamespace(
        flavors=real.flavors, api_version=real.api_version, servers=Servers(), server_groups=groups
    )


def cinder(context, region_name=None):
    from trove.instance.models import DBInstance

    def volume(volume_id):
        return SimpleNamespace(volume_type=None, size=DBInstance.find_by(id=volume_id).volume_size)

    return SimpleNamespace(
        volumes=SimpleNamespace(get=volume),
        volume_types=SimpleNamespace(list=list),
        volume_snapshots=SimpleNamespace(get=lambda snapshot_id: SimpleNamespace(status="available")),
    )


class Tasks:
    """What the API asks of the task manager."""

    def __init__(self, context):
        self.context = context

    def _load(self, instance_id):
        from trove.taskmanager.models import FreshInstanceTasks

        return FreshInstanceTasks.load(self.context, instance_id)

    def create_instance(self, instance_id, name, databases, users, nics, datastore_manager, **rest):
        from trove.instance import models
        from trove.instance.service_status import ServiceStatuses

        instance, guest = self._load(instance_id), Guest(self.context, instance_id)
        try:
            if name.endswith("lab-fail"):
                raise RuntimeError("The instance did not come up.")
            for nic in instance._prepare_networks_for_instance(datastore_manager, nics) or ():
                instance.neutron_client.update_port(nic["port-id"], {"port": {"device_id": instance_id}})
        except Exception as error:
            models.save_instance_fault(instance_id, str(error), "")
            instance.update_db(task_status=models.InstanceTasks.BUILDING_ERROR_SERVER)
            return
        guest.put_databases(databases)
        guest.put_users(users)
        if source := rest["slave_of_id"] or rest["backup_id"]:
            shutil.copyfile(GUESTS / source, guest.file)
        status = models.InstanceServiceStatus.find_by(instance_id=instance_id)
        status.set_status(ServiceStatuses.HEALTHY)
        status.save()
        self._finish(instance_id, compute_instance_id=instance_id, volume_id=instance_id)

    def _finish(self, instance_id, **values):
        from trove.instance.tasks import InstanceTasks

        self._load(instance_id).update_db(task_status=InstanceTasks.NONE, **values)

    def resize_flavor(self, instance_id, old_flavor, new_flavor):
        self._finish(instance_id, flavor_id=new_flavor["id"])

    def resize_volume(self, instance_id, new_size):
        self._finish(instance_id, volume_size=new_size)

    def create_backup(self, instance_id, backup_info):
        from trove.backup.models import DBBackup

        shutil.copyfile(GUESTS / instance_id, GUESTS / backup_info["id"])
        DBBackup.find_by(id=backup_info["id"]).update(state="COMPLETED", size=0.1, location="cinder://lab")

    def delete_instance(self, instance_id):
        instance = self._load(instance_id)

        def delete_resources(deleted_at):
            for port in instance.neutron_client.list_ports(name=f"trove-{instance_id}")["ports"]:
                instance.neutron_client.delete_port(port["id"])
            (GUESTS / instance_id).unlink(missing_ok=True)

        instance._delete_resources = delete_resources
        instance.delete_async()


def application():
    from trove.cmd.app_wsgi import application
    from trove.common.notification import NotificationCastWrapper
    from trove.taskmanager.api import API

    def hand_over(self, task, /, version, **options):
        with NotificationCastWrapper(self.context, "taskmanager"):
            later(getattr(Tasks(self.context), task), **options)

    API._cast = hand_over
    return application


def make_database():
    cfg.parse_args(sys.argv)
    from trove.datastore import models
    from trove.db import get_db_api

    get_db_api().db_sync(cfg.CONF)
    for name, versions in DATASTORES.items():
        models.update_datastore(name, None)
        for version in versions:
            models.update_datastore_version(name, version, name, None, None, "", True)
        models.update_datastore(name, versions[-1])


if __name__ == "__main__":
    make_database()
