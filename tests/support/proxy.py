"""A proxy on a loopback port that makes the lab speak the sandbox's dialects."""

import json
import re
import threading
from dataclasses import replace
from http.server import ThreadingHTTPServer
from urllib.parse import parse_qs, quote, urlencode, urlsplit

import requests

from hotplate.sandbox import dialects
from hotplate.sandbox.dispatch import encoded
from hotplate.sandbox.server import Handler
from hotplate.sandbox.web import Reply

ROOT = re.compile(r"(/v\d[\d.]*)?(/(AUTH_)?[0-9a-f]{32})?(?=/|$)")
OF_ONE_HOP = {
    "host",
    "connection",
    "content-length",
    "transfer-encoding",
    "content-encoding",
    "accept-encoding",
}


class Proxy(ThreadingHTTPServer):
    """Each service is at `origin`/TYPE. `roots` has the real address of each, as an Api's does."""

    request_queue_size = 128

    def __init__(self, roots, names):
        super().__init__(("127.0.0.1", 0), _Relay)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.upstream = {kind: "{}://{}".format(*urlsplit(url)) for kind, url in roots.items()}
        self.dialects = dialects.chosen(names)
        self.admin_tokens = set()
        self.log = []  # as the sandbox's `requests()`
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def redirected(self, document):
        text = json.dumps(document)
        for kind, origin in self.upstream.items():
            text = text.replace(origin, f"{self.origin}/{kind}")
        return json.loads(text)


class _Relay(Handler):
    def answer(self):
        proxy, address = self.server, urlsplit(self.path)
        service, _, path = address.path[1:].partition("/")
        headers = {
            name.lower(): value for name, value in self.headers.items() if name.lower() not in OF_ONE_HOP
        }
        data, is_api = b"".join(self.body()), service != "object-store"
        body = json.loads(data) if data and is_api and "json" in headers.get("content-type", "") else None

        def forward(request):
            with requests.Session() as http:
                http.trust_env = False
                answer = http.request(
                    request.method,
                    f"{proxy.upstream[service]}/{path}",
                    params=urlencode(request.query, doseq=True, quote_via=quote),
                    headers=request.headers,
                    data=data if request.body is None else json.dumps(request.body),
                    allow_redirects=False,
                    timeout=300,
                )
            kept = {name: value for name, value in answer.headers.items() if name.lower() not in OF_ONE_HOP}
            is_json = is_api and answer.content and "json" in answer.headers.get("Content-Type", "")
            reply = Reply(answer.status_code, answer.json() if is_json else answer.content, kept)
            if service == "identity" and is_json and (request.path == "auth/tokens" or not request.path):
                reply.body = proxy.redirected(reply.body)
                if any(role["name"] == "admin" for role in reply.body.get("token", {}).get("roles", ())):
                    proxy.admin_tokens.add(answer.headers["X-Subject-Token"])
            return reply

        below = f"/{path}"[ROOT.match(f"/{path}").end() :]
        query, is_admin = (
            parse_qs(address.query, keep_blank_values=True),
            headers.get("x-auth-token") in proxy.admin_tokens,
        )
        request = dialects.Request(service, self.command, below.strip("/"), query, headers, body, is_admin)
        reply = dialects.speak(proxy.dialects, request, forward)
        proxy.log.append((service, self.command, below or "/", reply.status))
        whole = encoded(reply)
        own = {name.lower() for name in reply.headers}  # the service's own spelling wins
        whole.headers = {n: v for n, v in whole.headers.items() if n in reply.headers or n.lower() not in own}
        self.send(replace(whole, body=b"") if self.command == "HEAD" else whole)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer
