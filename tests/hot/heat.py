"""The lab's Heat, as the judge of what a template means."""

import json
import uuid

from tests.hot.helpers import FAULT
from tests.support.api import eventually


class HeatStack:
    def __init__(self, api, name=None):
        self.api, self.name, self.path = api, name or f"h{uuid.uuid4().hex[:8]}", None

    def apply(self, template, files=None, environments=(), parameters=None):
        """`environments` are names in `files`."""
        body = {"template": template, "files": files or {}, "parameters": parameters or {}}
        body["environment_files"] = list(environments)
        if self.path is None:
            for _ in range(3):  # on a busy lab, Keystone sometimes fails to make Heat's trust
                reply = self.api.request("POST", "heat", "stacks", json={"stack_name": self.name, **body})
                if reply.status_code != 500:
                    break
            assert reply.ok, reply.text
            self.path = f"stacks/{self.name}/{reply.json()['stack']['id']}"
            self._wait("CREATE")
        else:
            before = self._read()["updated_time"]
            self.api.put("heat", self.path, body)
            eventually(lambda: self._read()["updated_time"] != before)
            self._wait("UPDATE")
        return self

    def _read(self, outputs=False):
        return self.api.get("heat", self.path, resolve_outputs=json.dumps(outputs))["stack"]

    def _wait(self, action):
        def ended():
            stack = self._read()
            return stack if stack["stack_status"] in (f"{action}_COMPLETE", f"{action}_FAILED") else None

        stack = eventually(ended, 400)
        assert stack["stack_status"] == f"{action}_COMPLETE", stack["stack_status_reason"]

    def outputs(self):
        listed = self._read(outputs=True)["outputs"]
        return {
            each["output_key"]: FAULT if "output_error" in each else each["output_value"] for each in listed
        }

    def delete(self):
        if self.path:
            self.api.delete("heat", self.path)
            self._wait("DELETE")
            self.path = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.delete()
