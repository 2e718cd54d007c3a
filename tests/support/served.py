"""`hotplate serve` as a process, and a plain client of Heat's API."""

import json
import select
import signal
import subprocess
import time

import requests

from tests.support.world import resource

PATIENCE = 120


def template(resources, **sections):
    return {"heat_template_version": "2021-04-16", "resources": resources, **sections}


def trial(**properties):
    return resource("Heat::TestResource", **properties)


def until(look, what="it"):
    end = time.monotonic() + PATIENCE
    while not (seen := look()):
        assert time.monotonic() < end, f"{what} never happened"
        time.sleep(0.1)
    return seen


class Served:
    """By default it logs in as the world's member, and so serves that project alone."""

    def __init__(self, world, *flags, cloud=None, host="127.0.0.1"):
        self.world, self._flags = world, ("--os-cloud", cloud or world.cloud, *flags)
        self.log = world.folder / f"serve-{time.monotonic_ns()}.log"
        self._host, self.port = host, 0
        self.start()

    def start(self):
        with open(self.log, "a") as log:
            listen = ("--listen", f"{self._host}:{self.port}")
            self.process = self.world.spawn("serve", "--json", *listen, *self._flags, stderr=log)
        text = ""
        while not text.rstrip(" ").endswith("}\n") or text.count("{") > text.count("}"):
            assert select.select([self.process.stdout], [], [], PATIENCE)[0], self.log.read_text()
            piece = self.process.stdout.buffer.read1().decode()
            assert piece, text + self.log.read_text()
            text += piece
        told = json.loads(text)
        assert "url" in told, text
        self.url, self.port = told["url"], int(told["url"].rpartition(":")[2])

    def stop(self, how=signal.SIGTERM):
        if self.process.poll() is None:
            self.process.send_signal(how)
        try:
            return self.process.wait(PATIENCE)
        except subprocess.TimeoutExpired:
            self.process.kill()
            raise
        finally:
            self.process.stdout.close()

    def client(self, api=None, **options):
        return Client(self.url, api or self.world.api, **options)


class Client:
    def __init__(self, url, api, *, token=None, project=None, verify=True):
        self.root, self.http = f"{url}/v1/{project or api.project_id}", requests.Session()
        self.http.trust_env, self.http.verify = False, verify
        self.http.headers.update(
            {"X-Auth-Token": api.token if token is None else token, "Connection": "close"}
        )

    def request(self, method, path, body=None, **query):
        """Redirects are followed with the same method, as Heat's clients do."""
        url = path if "://" in path else f"{self.root}/{path}"
        reply = self.http.request(
            method, url, json=body, params=query, allow_redirects=False, timeout=PATIENCE
        )
        return self.request(method, reply.headers["Location"], body) if reply.status_code == 302 else reply

    def call(self, method, path, body=None, **query):
        reply = self.request(method, path, body, **query)
        assert reply.status_code < 300, reply.text
        return reply.json() if reply.content else None

    def get(self, path, **query):
        return self.call("GET", path, **query)

    def refusal(self, method, path, body=None, **query):
        """The status and the message."""
        reply = self.request(method, path, body, **query)
        assert reply.status_code >= 400, reply.text
        return reply.status_code, reply.json()["error"]["message"]

    def begin(self, name, document, **more):
        """Gives the stack's path."""
        made = self.call("POST", "stacks", {"stack_name": name, "template": document, **more})
        return f"stacks/{name}/{made['stack']['id']}"

    def create(self, name, document, **more):
        self.wait(stack := self.begin(name, document, **more), "CREATE_COMPLETE")
        return stack

    def update(self, stack, document=None, **more):
        """With no template, it is a PATCH."""
        self.call("PUT" if document else "PATCH", stack, {"template": document, **more})
        return self.wait(stack, "UPDATE_COMPLETE")

    def act(self, stack, action, status):
        self.call("POST", f"{stack}/actions", {action: None})
        return self.wait(stack, status)

    def delete(self, stack):
        self.call("DELETE", stack)
        return self.wait(stack, "DELETE_COMPLETE")

    def show(self, stack):
        return self.get(stack)["stack"]

    def wait(self, stack, status):
        shown = until(lambda: "PROGRESS" not in (now := self.show(stack))["stack_status"] and now, status)
        assert shown["stack_status"] == status, shown["stack_status_reason"]
        return shown

    def outputs(self, stack):
        return {each["output_key"]: each["output_value"] for each in self.show(stack)["outputs"]}

    def resources(self, stack, key="resource_status", **query):
        return {
            each["resource_name"]: each[key] for each in self.get(f"{stack}/resources", **query)["resources"]
        }

    def events(self, stack, key="resource_status", **query):
        return [(each["resource_name"], each[key]) for each in self.get(f"{stack}/events", **query)["events"]]

    def names(self, **query):
        return [each["stack_name"] for each in self.get("stacks", **query)["stacks"]]
