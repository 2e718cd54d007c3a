"""Listeners, pools, members and health monitors."""

from hotplate.sandbox import schema as s
from hotplate.sandbox import work
from hotplate.sandbox.collection import REQUIRED, Field, fixed
from hotplate.sandbox.store import Doc, Store
from hotplate.sandbox.web import Call, Refusal, Reply, acting_for
from hotplate.services.neutron.sandbox.ports import PORTS
from hotplate.services.neutron.sandbox.subnets import SUBNETS
from .balancers import BALANCERS, hold_port
from .entity import DESCRIBED, Entity, invalid, references
from .health import operating_status

_PORT = s.integer(1, 65535)
_WORDS = s.list_of(s.TEXT)
_PROXIES = ("PROXY", "PROXYV2")
POOLS_FOR = {
    "HTTP": ("HTTP", *_PROXIES),
    "HTTPS": ("HTTPS", "TCP", *_PROXIES),
    "TCP": ("HTTP", "HTTPS", "TCP", *_PROXIES),
    "TERMINATED_HTTPS": ("HTTP", *_PROXIES),
    "UDP": ("UDP",),
    "SCTP": ("SCTP",),
    "PROMETHEUS": (),
}
_TLS = {
    "tls_ciphers": Field(s.text(2048), None),
    **dict.fromkeys(("tls_versions", "alpn_protocols"), Field(_WORDS, None)),
}
_PARENT = Field(s.uuid, REQUIRED, put=False, hidden=True)
_HTTP_CHECK = {"http_method": "GET", "url_path": "/", "expected_codes": "200"}


def check_pairing(listener: Doc, pool: Doc) -> None:
    if pool["protocol"] not in POOLS_FOR[listener["protocol"]]:
        raise invalid(
            f"The pool protocol '{pool['protocol']}' is invalid while the listener protocol is '{listener['protocol']}'."
        )


class Listeners(Entity):
    kind, title = "listener", "Listener"
    fields = {
        "loadbalancer_id": _PARENT,
        "protocol": fixed(s.one_of(*POOLS_FOR), REQUIRED),
        "protocol_port": fixed(_PORT, REQUIRED),
        **DESCRIBED,
        **_TLS,
        **dict.fromkeys(("timeout_client_data", "timeout_member_data"), Field(s.integer(), 50000)),
        **dict.fromkeys(
            ("default_tls_container_ref", "client_ca_tls_container_ref", "client_crl_container_ref"),
            Field(s.TEXT, None),
        ),
        **dict.fromkeys(("hsts_include_subdomains", "hsts_preload"), Field(s.boolean, False)),
        "timeout_member_connect": Field(s.integer(), 5000),
        "timeout_tcp_inspect": Field(s.integer(), 0),
        "hsts_max_age": Field(s.integer(), None),
        "connection_limit": Field(s.integer(-1), -1),
        "default_pool_id": Field(s.uuid, None),
        "sni_container_refs": Field(_WORDS, []),
        "insert_headers": Field(s.map_of(s.TEXT, s.TEXT), {}),
        "client_authentication": Field(s.one_of("NONE", "OPTIONAL", "MANDATORY"), "NONE"),
        "allowed_cidrs": Field(lambda value: s.list_of(s.cidr)(value) or None, None),
    }

    def attach(self, call: Call, doc: Doc) -> str:
        return str(BALANCERS.need(call, doc["loadbalancer_id"])["id"])

    def check(self, call: Call, doc: Doc) -> None:
        if (doc["protocol"] == "TERMINATED_HTTPS") != bool(
            doc["default_tls_container_ref"] or doc["sni_container_refs"]
        ):
            raise invalid(
                "A certificate is required for TERMINATED_HTTPS listeners, and allowed for no others."
            )
        if doc["default_pool_id"]:
            if (pool := POOLS.need(call, doc["default_pool_id"]))["_balancer"] != doc["_balancer"]:
                raise Refusal(404, f"Pool {pool['id']} not found.")
            check_pairing(doc, pool)
        for other in call.db.find(self.kind, "_keys", doc["_balancer"]):
            transports = {{"UDP": "UDP", "SCTP": "SCTP"}.get(one["protocol"], "TCP") for one in (doc, other)}
            if (
                other["id"] != doc["id"]
                and other["protocol_port"] == doc["protocol_port"]
                and len(transports) == 1
            ):
                raise Refusal(409, f"Another Listener is already using protocol_port {doc['protocol_port']}")

    def derived(self, call: Call, doc: Doc) -> Doc:
        policies = call.db.find("l7policy", "_parent", doc["id"])
        return {"loadbalancers": [{"id": doc["_balancer"]}], "l7policies": references(policies)}

    def remove(self, db: Store, doc: Doc) -> None:
        for policy in db.find("l7policy", "_parent", doc["id"]):
            db.remove(policy, *db.find("l7rule", "_parent", policy["id"]))
        db.remove(doc)


class Pools(Entity):
    kind, title = "pool", "Pool"
    fields = {
        **dict.fromkeys(("loadbalancer_id", "listener_id"), Field(s.uuid, None, put=False, hidden=True)),
        "protocol": fixed(s.one_of("HTTP", "HTTPS", "TCP", "UDP", "SCTP", *_PROXIES), REQUIRED),
        **DESCRIBED,
        **_TLS,
        **dict.fromkeys(
            ("tls_container_ref", "ca_tls_container_ref", "crl_container_ref"), Field(s.TEXT, None)
        ),
        "tls_enabled": Field(s.boolean, False),
        "lb_algorithm": Field(
            s.one_of("ROUND_ROBIN", "LEAST_CONNECTIONS", "SOURCE_IP", "SOURCE_IP_PORT"), REQUIRED
        ),
        "session_persistence": Field(
            s.shape(
                {
                    "type": s.one_of("SOURCE_IP", "HTTP_COOKIE", "APP_COOKIE"),
                    "cookie_name": s.NOTE,
                    "persistence_granularity": s.NOTE,
                    "persistence_timeout": s.optional(s.integer()),
                },
                ["type"],
            ),
            None,
        ),
    }

    def attach(self, call: Call, doc: Doc) -> str:
        if not doc["listener_id"]:
            if not doc["loadbalancer_id"]:
                raise invalid("Must provide at least one of: loadbalancer_id, listener_id")
            return str(BALANCERS.need(call, doc["loadbalancer_id"])["id"])
        listener = LISTENERS.need(call, doc["listener_id"])
        check_pairing(listener, doc)
        if listener["default_pool_id"]:
            raise Refusal(409, "A default pool already exists for this listener.")
        call.db.put({**listener, "default_pool_id": doc["id"]})
        return str(listener["_balancer"])

    def check(self, call: Call, doc: Doc) -> None:
        provider = call.db.one("loadbalancer", doc["_balancer"])["provider"]
        if doc["lb_algorithm"] == "SOURCE_IP_PORT" and provider in ("amphora", "octavia"):
            raise Refusal(
                501, "Provider 'amphora' does not support a requested option: SOURCE_IP_PORT algorithm."
            )
        if persistence := doc["session_persistence"]:
            if (persistence["type"] == "APP_COOKIE") != bool(persistence.get("cookie_name")):
                raise invalid(
                    "A cookie name is required for APP_COOKIE session persistence, and allowed for no other."
                )
            unset = dict.fromkeys(("cookie_name", "persistence_timeout", "persistence_granularity"))
            doc["session_persistence"] = {**unset, **persistence}

    def release(self, call: Call, doc: Doc) -> None:
        for policy in call.db.find("l7policy", "_keys", doc["_balancer"]):
            if policy["redirect_pool_id"] == doc["id"]:
                raise Refusal(409, f"Pool {doc['id']} is in use by L7 policy {policy['id']}")
        super().release(call, doc)

    def _listeners(self, db: Store, doc: Doc) -> list[Doc]:
        return [
            other
            for other in db.find("listener", "_keys", doc["_balancer"])
            if other["default_pool_id"] == doc["id"]
        ]

    def derived(self, call: Call, doc: Doc) -> Doc:
        monitor = call.db.first("healthmonitor", "_parent", doc["id"])
        return {
            "loadbalancers": [{"id": doc["_balancer"]}],
            "listeners": references(self._listeners(call.db, doc)),
            "members": references(call.db.find("member", "_parent", doc["id"])),
            **({"healthmonitor_id": monitor["id"]} if monitor else {}),
        }

    def remove(self, db: Store, doc: Doc) -> None:
        for listener in self._listeners(db, doc):
            db.put({**listener, "default_pool_id": None})
        db.remove(
            doc, *db.find("member", "_parent", doc["id"]), *db.find("healthmonitor", "_parent", doc["id"])
        )
        _release_ports(db, doc["_balancer"])


LISTENERS, POOLS = Listeners(), Pools()


class Members(Entity):
    parent, unique = POOLS, ("address", "protocol_port", "_parent")
    kind, title, path = "member", "Member", "pools/{}/members"
    fields = {
        "address": fixed(s.address, REQUIRED),
        "protocol_port": fixed(_PORT, REQUIRED),
        "subnet_id": fixed(s.uuid, None),
        "weight": Field(s.integer(0, 256), 1),
        "backup": Field(s.boolean, False),
        "monitor_address": Field(s.address, None),
        "monitor_port": Field(_PORT, None),
    }

    def attach(self, call: Call, doc: Doc) -> str:
        pool = POOLS.need(call, doc["_parent"])
        if doc["subnet_id"]:
            SUBNETS.referred(call, doc["subnet_id"])
        doc.update(vnic_type="normal")
        return str(pool["_balancer"])

    def route(self, path: str) -> None:
        super().route(path)
        self.api.on("PUT", path)(self._batch)

    def _batch(self, call: Call, pool_id: str) -> Reply:
        """Adds, overwrites those at the same address and port, and unless it is additive deletes the rest."""
        db, pool, sent = call.db, POOLS.own(call, pool_id), call.json()
        if not (isinstance(sent, dict) and isinstance(sent.get("members"), list)):
            raise invalid("Missing argument: members")
        old = {(doc["address"], doc["protocol_port"]): doc for doc in db.find(self.kind, "_parent", pool_id)}
        changed: list[str] = []

        def hold_back(doc: Doc) -> None:
            """So that the next is not refused as out of turn."""
            changed.append(doc["id"])
            db.put({**db.one("loadbalancer", pool["_balancer"]), "provisioning_status": "ACTIVE"})

        for entry in sent["members"]:
            given = self.checked(call, entry, "create")
            if doc := old.pop((given["address"], given["protocol_port"]), None):
                self.change(call, doc, given)
                self.begin(db, "update", doc)
            hold_back(doc or self.make(call, entry, _parent=pool_id, _project=pool["_project"]))
        for doc in () if call.flag("additive_only") else old.values():
            self.drop(call, doc)
            hold_back(doc)
        if changed:
            balancer = {**db.one("loadbalancer", pool["_balancer"]), "provisioning_status": "PENDING_UPDATE"}
            work.begin(db, balancer, "balance each", kind=self.kind, object_ids=list(dict.fromkeys(changed)))
        return Reply(202)

    def derived(self, call: Call, doc: Doc) -> Doc:
        return {"operating_status": operating_status(call.db, doc)}

    def finish(self, db: Store, doc: Doc) -> None:
        hold_port(db, doc["_balancer"], doc["subnet_id"])

    def remove(self, db: Store, doc: Doc) -> None:
        db.remove(doc)
        _release_ports(db, doc["_balancer"])


def _release_ports(db: Store, balancer: str) -> None:
    served = {
        db.one("loadbalancer", balancer)["vip_subnet_id"],
        *(doc["subnet_id"] for doc in db.find("member", "_keys", balancer)),
    }
    for port in db.find("port", "device_id", f"amphora-{balancer}"):
        if not served & set(port["_keys"]):
            PORTS.drop(acting_for(db, port["project_id"]), port)


class Monitors(Entity):
    kind, title = "healthmonitor", "Health Monitor"
    fields = {
        "pool_id": _PARENT,
        "type": fixed(s.one_of("HTTP", "HTTPS", "PING", "TCP", "TLS-HELLO", "UDP-CONNECT", "SCTP"), REQUIRED),
        **dict.fromkeys(("delay", "timeout"), Field(s.integer(), REQUIRED)),
        "max_retries": Field(s.integer(1, 10), REQUIRED),
        "max_retries_down": Field(s.integer(1, 10), 3),
        "http_method": Field(
            s.one_of("GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "OPTIONS", "PATCH", "CONNECT"), None
        ),
        "url_path": Field(s.text(2048, 1, r"/\S*"), None),
        "expected_codes": Field(s.text(64, 1, r"\d{3}(\s*,\s*\d{3})*|\d{3}-\d{3}"), None),
        "http_version": Field(s.one_of(1.0, 1.1), None),
        "domain_name": Field(s.TEXT, None),
    }
    unique = ("pool_id", "_parent")

    def attach(self, call: Call, doc: Doc) -> str:
        pool = POOLS.need(call, doc["pool_id"])
        if doc["type"] in (
            ("HTTPS", "PING", "TLS-HELLO") if pool["protocol"] in ("UDP", "SCTP") else ("UDP-CONNECT", "SCTP")
        ):
            raise invalid(
                f"The {doc['type']} type is not supported for a pool of protocol {pool['protocol']}."
            )
        doc["_parent"] = pool["id"]
        return str(pool["_balancer"])

    def check(self, call: Call, doc: Doc) -> None:
        for key, default in _HTTP_CHECK.items():
            if doc["type"] in ("HTTP", "HTTPS"):
                doc[key] = doc[key] or default
            elif doc[key]:
                raise Refusal(400, f"{key} is not a valid option for health monitors of type {doc['type']}")

    def derived(self, call: Call, doc: Doc) -> Doc:
        return {"pools": [{"id": doc["pool_id"]}]}


MEMBERS, MONITORS = Members(), Monitors()
