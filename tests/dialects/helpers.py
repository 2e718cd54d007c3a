import re

# What a refusal must say under each dialect. Under the others, nothing may be refused.
_REASONS = {
    "rocky": "lacks the extension|lacks version|microversion|cannot extend",
    "provider-networks": "lacks the extension (router|extraroute|l3|dvr|ext-gw|floating|auto-alloc)",
    "no-security-groups": "lacks the extension .*(security-group|address-pairs|address-group)",
    "volume-flavors": "has no disk",
    "unified-limits": "has unified limits",
}


def is_explained(dialects, message):
    def reason(name):
        if match := re.fullmatch(r"no-([a-z]+)|([a-z]+)-(\d+)", name):
            return rf"has no \S+ service \({match[1]}\)" if match[1] else rf"\({match[2]}\).* {match[3]}"
        return _REASONS.get(name, "(?!)")

    return any(re.search(reason(name), message, re.IGNORECASE) for name in dialects)


def writes(world):
    """Since the last look at the requests."""
    sent = [entry for entry in world.requests() if entry[1] not in ("GET", "HEAD")]
    return [entry for entry in sent if entry[2] != "/auth/tokens"]
