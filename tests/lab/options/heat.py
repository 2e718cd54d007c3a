"""Heat, with one engine."""

from kit.places import api, tool

SERVICES = {"heat": api("heat"), "heat-engine": tool("heat-engine")}
PROBE = {"heat": "/v1/{}/stacks"}
QUEUE = {"heat-engine": "engine"}
