"""Salt's LocalClient, as a child process that speaks JSON lines. It imports nothing of Hotplate.

Salt often has a Python of its own, and its event loop cannot share a process with ours.
"""

import json
import os
import sys
import threading
import warnings
from collections.abc import Callable
from typing import Any

Send = Callable[[dict[str, Any]], None]


def describe(opts: dict[str, Any]) -> dict[str, Any]:
    import salt

    return {
        "pki_dir": opts["cluster_pki_dir"] if opts.get("cluster_id") else opts["pki_dir"],
        "key_store": opts.get("keys.cache_driver") or "localfs_key",
        "scripts": os.path.join(os.path.dirname(salt.__file__), "cloud", "deploy"),
    }


def relay_returns(opts: dict[str, Any], jobs: dict[str, int], listening: threading.Event, send: Send) -> None:
    try:
        import salt.utils.event

        bus = salt.utils.event.get_event("master", opts["sock_dir"], opts=opts, listen=False)
        if not bus.connect_pub(timeout=10):
            raise ConnectionError("it is not running")
        listening.set()
        while True:
            event = bus.get_event(wait=60, full=True, auto_reconnect=True)
            if event and (number := jobs.pop(event["tag"], None)) is not None:
                data = event["data"]
                send({"id": number, "return": data.get("return"), "success": data.get("success", True)})
    except Exception as error:
        send({"fatal": str(error) or type(error).__name__})
        os._exit(1)


def serve(config: str, send: Send) -> None:
    import salt.client
    import salt.config
    import salt.utils.jid

    opts = salt.config.client_config(config)
    send({"settings": describe(opts)})
    jobs: dict[str, int] = {}  # the tag of a job's return -> the number of the request
    listening = threading.Event()
    client = None
    for line in sys.stdin:
        if client is None:
            if opts.get("ipc_mode") != "tcp" and not os.path.exists(f"{opts['sock_dir']}/publish_pull.ipc"):
                raise ConnectionError("it is not running, or this user may not use it")
            threading.Thread(target=relay_returns, args=(opts, jobs, listening, send), daemon=True).start()
            client = salt.client.LocalClient(mopts=opts)
            listening.wait()
        request = json.loads(line)
        minion, jid = request["minion"], salt.utils.jid.gen_jid(opts)
        jobs[f"salt/job/{jid}/ret/{minion}"] = request["id"]
        published = client.run_job(
            [minion], request["function"], request["arguments"], "list", jid=jid, timeout=20
        )
        send({"id": request["id"], "jid": published.get("jid") if published.get("minions") else None})


def main() -> None:
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(os.path.realpath(__file__))]
    warnings.simplefilter("ignore")
    answers, lock = os.fdopen(os.dup(1), "w"), threading.Lock()
    quiet = os.open(os.devnull, os.O_WRONLY)  # Salt prints
    os.dup2(quiet, 1)
    os.dup2(quiet, 2)

    def send(message: dict[str, Any]) -> None:
        with lock:
            answers.write(json.dumps(message, default=str) + "\n")
            answers.flush()

    try:
        serve(sys.argv[1], send)
    except BaseException as error:
        send({"fatal": str(error) or type(error).__name__})
    finally:
        os._exit(0)


if __name__ == "__main__":
    main()
