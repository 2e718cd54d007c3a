"""Writing SLS files, and applying them with Hotplate or with real Salt."""

import json
import subprocess
import textwrap

import yaml

from tests.support.salt_install import install, write_config
from tests.support.world import run_cli


def state(call, **arguments):
    return {call: [{key: value} for key, value in arguments.items()]}


def by_id(document):
    """Salt's results without their tags. An ID with several names gets them after a slash."""
    results = [result for tag, result in document.items() if "_|-" in tag]
    ids = [result["__id__"] for result in results]
    return {
        result["__id__"] + (f"/{result['name']}" if ids.count(result["__id__"]) > 1 else ""): result
        for result in sorted(results, key=lambda result: result["__run_num__"])
    }


def verdicts(results):
    """For each state: failed, pending, changed or same."""
    words = {False: "failed", None: "pending"}
    return {key: words.get(r["result"], "changed" if r["changes"] else "same") for key, r in results.items()}


class Estate:
    """A file root in `folder/states`, and pillar in `folder/pillar`."""

    def __init__(self, folder, *options):
        self.folder, self.root, self.options = folder, folder / "states", options

    def write(self, name, content, root="states"):
        path = self.folder / root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        is_text = isinstance(content, str)
        path.write_text(textwrap.dedent(content) if is_text else yaml.safe_dump(content, sort_keys=False))
        return path

    def pillar(self, content, name="data.sls"):
        return ["--pillar", self.write(name, content, "pillar")]

    def run(self, content, *options, names=("main",)):
        self.root.mkdir(exist_ok=True)
        if content is not None:
            self.write("main.sls", content)
        return run_cli("salt", "apply", *names, "--file-root", self.root, *self.options, *options)

    def apply(self, content, *options, code=0, **more):
        ran = self.run(content, "--json", *options, **more)
        assert ran.code == code, ran.out + ran.err
        return by_id(ran.json)

    def one(self, content, *options, code=0, name="it"):
        return self.apply({name: content}, *options, code=code)[name]

    def errors(self, content, *options, **more):
        """Each as `file:line: message`, with the file's name alone."""
        ran = self.run(content, "--json", *options, **more)
        assert ran.code == 2, ran.out + ran.err
        self.hints = [error["hint"] for error in ran.json["errors"]]
        return [
            f"{(error['file'] or '').rpartition('/')[2]}:{error['line']}: {error['message']}"
            for error in ran.json["errors"]
        ]

    def converge(self, content, look, *options):
        """A dry run changes nothing and tells what the real one then does; a second one has nothing to do."""
        before = look()
        planned = self.one(content, "--test", *options)
        assert planned["result"] is None and planned["changes"], planned
        assert look() == before
        done = self.one(content, *options)
        assert done["result"] is True and look() != before, done
        for side in ("old", "new"):
            if isinstance(done["changes"].get(side), dict) and "id" not in (planned["changes"][side] or ()):
                done["changes"][side].pop("id", None)
        assert done["changes"] == planned["changes"]
        after = look()
        for mode in (["--test"], []):
            again = self.one(content, *mode, *options)
            assert (again["result"], again["changes"]) == (True, {}), again
        assert look() == after
        return done["changes"]


class SaltCall:
    """Real Salt without a master, on an Estate's files."""

    def __init__(self, estate, version, **settings):
        self.salt = install(version)
        self.config = write_config(estate.folder, file_client="local", **settings)

    def __call__(self, *words):
        argv = [self.salt.program("salt-call"), "-c", self.config, "--local", "--out=json", *words]
        done = subprocess.run(argv, capture_output=True, text=True, stdin=subprocess.DEVNULL)
        assert done.stdout.startswith("{"), done.stdout + done.stderr
        return json.loads(done.stdout)["local"]

    def apply(self, *words):
        document = self("state.apply", *words)
        assert isinstance(document, dict), document
        return by_id(document)
