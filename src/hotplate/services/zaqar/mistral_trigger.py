import json
from collections.abc import Iterable, Mapping
from typing import Any

from hotplate.cloud import Cloud
from hotplate.cloud.collection import Remote
from hotplate.model.coerce import Complaint
from hotplate.model.fields import updates
from hotplate.model.live import Claim, Diff
from hotplate.model.values import Json, Unknown
from hotplate.services.mistral import EXECUTIONS, MISTRAL, WORKFLOW, check_input
from .subscription import Listener

MESSAGE = {"notification": "$zaqar_message$"}  # Zaqar puts each message in place of this text


def _request(body: Json) -> Json:
    """What a subscription sends to Mistral. Nothing if it is not a trigger."""
    try:
        request = json.loads(body["options"]["post_data"])
    except (KeyError, TypeError, ValueError):
        return {}
    return request if isinstance(request, dict) and body["subscriber"].endswith("/executions") else {}


def _own_params(params: Json) -> Json:
    env = {key: value for key, value in params.get("env", {}).items() if key not in MESSAGE}
    return {key: value for key, value in {**params, "env": env}.items() if key != "env" or env}


class MistralTrigger(Listener, name="OS::Zaqar::MistralTrigger"):
    """Starts a workflow for each message of a queue. The workflow finds it in `env().notification`."""

    example = "queue_name: alarms\nworkflow_id: heal"

    workflow_id: str = updates(
        required=True, refers=WORKFLOW, read=lambda body: _request(body).get("workflow_id")
    )
    input: dict[str, Any] = updates(read=lambda body: _request(body).get("input"))
    params: dict[str, Any] = updates(
        normal=_own_params,
        read=lambda body: _own_params(_request(body).get("params") or {}),
        doc="Such as `env`, or the `task_name` of a reverse workflow.",
    )

    def check(self) -> Iterable[Complaint]:
        if not isinstance((self.params or {}).get("env", {}), dict | Unknown):
            yield Complaint(("params", "env"), "must be a map")

    def claims(self) -> Iterable[Claim]:
        yield ("subscriber", self.queue_name, MISTRAL.name)

    @classmethod
    async def list_existing(cls, target: Cloud) -> list[Json]:
        return [body for body in await super().list_existing(target) if "workflow_id" in _request(body)]

    async def preflight(self, live: Remote, diffs: Mapping[str, Diff] | None) -> None:
        await check_input(live, self.workflow_id, self.input)
        await super().preflight(live, diffs)

    async def address(self, live: Remote) -> str:
        return f"trust+{MISTRAL.on(live.cloud).root}/{EXECUTIONS.path}"

    def settings(self) -> Json:
        params = {**(self.params or {}), "env": (self.params or {}).get("env", {}) | MESSAGE}
        request = {"workflow_id": self.workflow_id, "params": params, "input": self.input or {}}
        return {"post_data": json.dumps(request, sort_keys=True)}
