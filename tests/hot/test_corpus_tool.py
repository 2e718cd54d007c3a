import subprocess
import sys

from tests.hot.helpers import template
from tests.support.world import ROOT

# Runs the tool with a delete that forgets security groups.
FORGETFUL = """
import sys
sys.path.insert(0, sys.argv.pop(1))
import corpus
from hotplate.hot.type_index import find_type
async def delete(self, live): pass
find_type("OS::Neutron::SecurityGroup").delete = delete
sys.exit(corpus.main())
"""


def test_the_corpus_report_tells_each_stage_apart(tmp_path):
    folder = tmp_path / "corpus"
    network = """
        parameters: {range: {type: string}, first: {type: string}}
        resources:
          net: {type: OS::Neutron::Net}
          subnet:
            type: OS::Neutron::Subnet
            properties: {network: {get_resource: net}, cidr: {get_param: range}, gateway_ip: {get_param: first}}
        """
    template(folder, network, "network.yaml")
    template(folder, "resources: {a: {type: part.yaml}}", "alarmed.yaml")
    template(folder, "resources: {a: {type: OS::Aodh::Alarm}}", "part.yaml")
    template(folder, "resources: {a: {type: 'http://127.0.0.1:9/a.yaml'}}", "remote.yaml")
    template(folder, "resources: {a: {type: OS::Neutron::SecurityGroup}}", "leaky.yaml")
    command = [sys.executable, "-c", FORGETFUL, ROOT / "tools", folder]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert lines[:2] == [
        "alarmed.yaml: uses refused types: OS::Aodh::Alarm",
        "leaky.yaml: destroy fails: still there: security_group",
    ]
    assert lines[2].startswith("remote.yaml: validate fails") and "uses no network" in lines[2]
    assert [line.split()[-6:] for line in lines[5:8]] == [list("322221"), list("111111"), list("000000")]
