import os
import subprocess

from tests.services.nova.helpers import server, user_data_of
from tests.support.world import LAB_DIR, attr, ref, resource

HANDLE = resource("Heat::WaitConditionHandle")


def holder(note="", attribute="curl_cli"):
    """A server whose user data is a script that signals with its own arguments."""
    script = {
        "template": f'#!/bin/sh\n#{note}\nNOTIFY "$@"\n',
        "params": {"NOTIFY": attr("handle", attribute)},
    }
    return server(user_data_format="RAW", user_data={"str_replace": script})


def condition(kind="WaitCondition", **properties):
    return resource(f"Heat::{kind}", **{"handle": ref("handle"), "timeout": 120, **properties})


def listen_for_real(world):
    if world.sandbox:
        world.sandbox.configure(signals=False)


def write_console(world, server_id, text):
    if world.sandbox:
        world.sandbox.write_console(server_id, text)
    else:
        with (LAB_DIR / "data/console" / server_id).open("a") as console:
            console.write(text)


def run_with_console(folder, script, *arguments, stdin="", shell="sh"):
    """What a script writes to its console, which is a file and never this machine's own."""
    console = folder / "console"
    console.write_text("")
    environment = {"PATH": os.environ["PATH"], "HOTPLATE_CONSOLE": str(console)}
    command = [shell, "-ec", script, "script", *arguments]
    subprocess.run(command, input=stdin.encode(), env=environment, cwd=folder, check=True)
    return console.read_text()


def url_of(script, folder):
    """Where a script would have curl send its signal."""
    curl = folder / "curl"
    curl.write_text('#!/bin/sh\n[ "$1 $2 $3" = "-i -X PUT" ] && printf %s "$4"\n')
    curl.chmod(0o755)
    environment = {"PATH": f"{folder}:{os.defpath}"}
    return subprocess.check_output(
        ["sh", "-ec", script], env=environment, stdin=subprocess.DEVNULL, text=True
    )


def signal(world, server_id, body):
    """Play the guest: run the user data that Nova really has."""
    script = user_data_of(world, server_id).decode()
    if "temp_url_sig" in script:
        assert (
            world.api.http.put(url_of(script, world.folder), data=body.encode(), timeout=60).status_code
            == 201
        )
    else:
        write_console(world, server_id, run_with_console(world.folder, script, "--data-binary", body))
