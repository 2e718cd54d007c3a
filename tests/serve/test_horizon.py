"""A stack's whole life through Horizon's pages, in a real browser.

Against any server: python -m tests.serve.test_horizon URL FOLDER_FOR_SCREENSHOTS
"""

import sys
import tempfile
import time
from pathlib import Path

import pytest

from tests.support.horizon import browser, horizon
from tests.support.orchestration import delete_stacks
from tests.support.world import PASSWORD, World

pytestmark = [pytest.mark.real, pytest.mark.exhaustive]

NAME = "shop"
TEMPLATE = """\
heat_template_version: 2021-04-16
description: A network for the shop
parameters:
  label: {type: string, default: unnamed, label: Network name, description: What the network is called}
  size: {type: number, default: 8, constraints: [range: {min: 4, max: 32}]}
  tier: {type: string, default: front, constraints: [allowed_values: [front, back]]}
  passphrase: {type: string, default: none, hidden: true}
resources:
  net:
    type: OS::Neutron::Net
    properties: {name: {get_param: label}}
  subnet:
    type: OS::Neutron::Subnet
    properties: {network: {get_resource: net}, cidr: 10.9.0.0/24, name: {get_param: tier}}
  word:
    type: OS::Heat::RandomString
    properties: {length: {get_param: size}}
outputs:
  network_id: {description: The network that was made, value: {get_resource: net}}
"""
CHANGED = TEMPLATE.replace(
    "outputs:", "  note: {type: OS::Heat::Value, properties: {value: added}}\noutputs:"
)
PARAMETERS = {"label": "shop-net", "size": "12", "passphrase": "open-sesame"}
# Toasts fade, so each is noted as it appears.
NOTE_ERRORS = """
new MutationObserver(() => document.querySelectorAll('.alert-danger:not([data-noted])').forEach(alert => {
  if (alert.closest('.messages, .modal')) { alert.dataset.noted = 1; window.noteError(alert.textContent.trim()) }
})).observe(document, {childList: true, subtree: true})
"""


class Visit:
    """What a person does on Horizon's pages."""

    def __init__(self, page, screenshots):
        self.page, self.screenshots, self.errors, self.count = page, screenshots, [], 0
        page.expose_function("noteError", lambda text: self.errors.append(text))
        page.add_init_script(NOTE_ERRORS)
        page.on(
            "response",
            lambda reply: reply.status >= 500 and self.errors.append(f"{reply.status} {reply.url}"),
        )

    def photograph(self, title):
        self.count += 1
        self.page.screenshot(path=self.screenshots / f"{self.count:02}-{title}.png", animations="disabled")

    def wait_for(self, is_done, what, seconds=60):
        deadline = time.monotonic() + seconds
        while not is_done():
            assert not self.errors, self.errors
            assert time.monotonic() < deadline, f"{what} never came about"
            self.page.wait_for_timeout(300)

    def sees(self, title, where, *words):
        """Waits until the words show there, and gives all the text."""
        place = self.page.locator(where)
        for word in words:
            self.wait_for(place.filter(has_text=word, visible=True).count, f"{title}: {word}")
        self.photograph(title)
        assert not self.errors, self.errors
        return "\n".join(place.all_text_contents())

    def tab(self, title, slug, *words):
        self.page.click(f"a[data-target='#stack_details__{slug}']")
        return self.sees(title, f"#stack_details__{slug}", *words)

    def paste(self, template):
        self.page.click(".modal .themable-select:has(#id_template_source) button")
        self.page.click(".modal .themable-select:has(#id_template_source) a[data-select-value=raw]")
        self.page.fill("#id_template_data", template)
        self.submit()
        self.wait_for(self.page.locator("#id_timeout_mins").count, "the second form")

    def fill(self, **parameters):
        for key, value in parameters.items():
            self.page.fill(f"#id___param_{key}", value)
        if self.page.locator("#id_password").count():
            self.page.fill("#id_password", PASSWORD)

    def submit(self):
        self.page.locator(".modal .modal-footer .btn-primary").filter(visible=True).last.click()

    def choose(self, action):
        """From the menu of the stack's row."""
        row = self.page.locator(f"tr[data-display={NAME}]")
        if not row.get_by_text(action).is_visible():
            row.locator(".dropdown-toggle").click()
        row.get_by_text(action).click()

    def reaches(self, status):
        """Rows in progress refresh themselves. Heat may not have begun by the time that the list is drawn."""
        row = self.page.locator(f"tr[data-display={NAME}]")

        def is_there():
            text = "".join(row.all_text_contents())
            assert "Failed" not in text, text
            if status not in text and "Complete" in text:
                self.page.reload()
            return status in text

        self.wait_for(is_there, status)
        self.sees(status.lower().replace(" ", "-"), "#stacks", NAME, status)


def journey(url, world, screenshots):
    """`url` is the orchestration server's root, and `world` a project on the lab with no stack."""
    screenshots.mkdir(parents=True, exist_ok=True)
    with horizon(url) as address, browser(address) as page:
        visit = Visit(page, screenshots)
        try:
            for step in (log_in, preview, launch, look_inside, change, act, read_the_reference, delete):
                step(visit, page, world.api)
        except Exception:
            visit.photograph("failure")
            delete_stacks(world, url)
            raise


def networks(api):
    return api.list("network", "networks", project_id=api.project_id)


def log_in(visit, page, api):
    page.goto("/auth/login/?next=/project/stacks/")
    page.fill("#id_username", api.auth["username"])
    page.fill("#id_password", PASSWORD)
    page.click("#loginBtn")
    visit.sees("no-stacks", "#stacks", "No items to display")


def preview(visit, page, api):
    page.click("#stacks__action_preview")
    visit.paste(TEMPLATE)
    page.fill("#id_stack_name", NAME)  # this form asks for no parameters
    visit.submit()
    visit.sees("preview", ".stack-preview", NAME, "unnamed", "OS::Neutron::Subnet", "OS::Heat::RandomString")
    assert not networks(api)
    page.goto("/project/stacks/")


def launch(visit, page, api):
    page.click("#stacks__action_launch")
    visit.paste(TEMPLATE)
    assert page.input_value("#id___param_size") == "8"
    assert page.get_attribute("#id___param_size", "max") == "32"
    assert page.get_attribute("#id___param_passphrase", "type") == "password"
    assert page.locator("#id___param_tier option").all_text_contents() == ["front", "back"]
    page.fill("#id_stack_name", NAME)
    visit.fill(**PARAMETERS)
    visit.sees("launch", ".modal", "Launch Stack", "Network name")
    with page.expect_navigation():
        visit.submit()
    visit.reaches("Create Complete")
    assert [network["name"] for network in networks(api)] == ["shop-net"]


def look_inside(visit, page, api):
    [network] = networks(api)
    page.get_by_role("link", name=NAME, exact=True).click()
    visit.wait_for(lambda: page.locator("#heat_resource_topology g.node").count() == 3, "three nodes")
    assert page.locator("#heat_resource_topology line.link").count() == 1
    page.wait_for_timeout(2000)  # for the picture: the nodes start on top of each other
    visit.tab("topology", "topology", NAME, "Create Complete")
    shown = visit.tab(
        "overview", "overview", "A network for the shop", "Create_Complete", "shop-net", "60 Minutes"
    )
    assert network["id"] in shown and "The network that was made" in shown and "open-sesame" not in shown
    visit.tab("template", "stack_template", "heat_template_version", "10.9.0.0/24", "get_resource")
    visit.tab(
        "events", "events", NAME, "subnet", "word", network["id"], "Create In Progress", "Create Complete"
    )
    visit.tab("resources", "resources", network["id"], network["subnets"][0], "OS::Heat::RandomString")
    assert page.locator("#resources tbody tr").filter(has_text="Create Complete").count() == 3
    page.locator("#resources").get_by_role("link", name="net", exact=True).click()
    visit.sees(
        "resource",
        "#resource_details__resource_overview",
        network["id"],
        "OS::Neutron::Net",
        "Create Complete",
    )


def change(visit, page, api):
    [before] = networks(api)
    page.goto("/project/stacks/")
    visit.choose("Change Stack Template")
    visit.paste(CHANGED)
    visit.fill(**PARAMETERS | {"label": "renamed"})
    visit.sees("change", ".modal", "Updating Timeout", "Network name")
    with page.expect_navigation():
        visit.submit()
    visit.reaches("Update Complete")
    assert [(network["id"], network["name"]) for network in networks(api)] == [(before["id"], "renamed")]
    page.get_by_role("link", name=NAME, exact=True).click()
    visit.tab("more-resources", "resources", "note", "OS::Heat::Value")


def act(visit, page, api):
    for action in ("Check", "Suspend", "Resume"):
        page.goto("/project/stacks/")
        with page.expect_navigation():
            visit.choose(f"{action} Stack")
        visit.reaches(f"{action} Complete")


def read_the_reference(visit, page, api):
    page.goto("/project/resource_types/")
    visit.sees("resource-types", "#resource_types", "OS::Nova::Server", "OS::Heat::ResourceGroup")
    page.get_by_role("link", name="OS::Neutron::Net", exact=True).click()
    visit.sees("resource-type", "#content_body", "Attributes", "subnets", "Properties", "admin_state_up")
    page.goto("/project/template_versions/")
    visit.sees("template-versions", "#template_versions", "heat_template_version.2013-05-23", "HOT")
    page.get_by_role("link", name="heat_template_version.2021-04-16", exact=True).click()
    visit.sees("template-functions", "#template_functions", "get_attr", "str_replace", "yaql")


def delete(visit, page, api):
    page.goto("/project/stacks/")
    visit.choose("Delete Stack")
    with page.expect_navigation():
        page.locator(".modal .modal-footer").get_by_text("Delete Stack").click()
    visit.sees("deleted", "#stacks", "No items to display")
    assert not networks(api)


def test_a_stack_lives_its_life_in_horizon(served_on_the_lab, tmp_path):
    journey(served_on_the_lab.url, served_on_the_lab.world, tmp_path / "screenshots")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        journey(sys.argv[1], World(Path(folder)), Path(sys.argv[2]))
