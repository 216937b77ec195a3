"""The manual's guides, as a reader would type them."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from string import Template

from tests.firmware_bridge.bench import piped, vitals_model
from tests.references.plant import Listener, free_port

ROOT = Path(__file__).parents[1]


def follow(guide, folder, **ports):
    text = (ROOT / "docs/guides" / f"{guide}.md").read_text()
    for usual, free in ports.items():
        text = text.replace(usual, str(free))
    for content, name in re.findall(r"```toml\n(# (\S+)\n.*?)```", text, re.S):
        (folder / name).write_text(content)
    (folder / "examples").symlink_to(ROOT / "examples")
    script = "trap 'kill $(jobs -p) 2>/dev/null || true' EXIT\n"
    script += "".join(re.findall(r"```sh\n(.*?)```", text, re.S)).replace(" && ", "\n")
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=os.environ | path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_bedside_firmware(need, tmp_path):
    need("cc", "arm-none-eabi-gcc", "qemu-system-arm")
    said = follow("bedside", tmp_path)
    assert re.search(r"sensor-fault +breathing rate\n.* alarm +\w+ rate", said)


def test_a_vibration_node(need, tmp_path):
    need("arm-none-eabi-gcc", "qemu-system-arm")
    said = follow("vibration-node", tmp_path)
    assert re.search(r"1 alarm\b.* alarm +x2 \d+-4000 Hz", said, re.S)
    assert re.search(r"cortex-m4f:\n  3\.\d+ s: the pin goes high\n", said)


def test_a_pi_gateway(broker, tmp_path):
    with Listener(broker, "plant/#") as hub:
        said = follow("pi-gateway", tmp_path, **{"5020": free_port(), "1883": broker.port})
        start = hub.objects("events")[-1]
    assert (start["event"], start["state"]) == ("start", "alarm")
    assert start["id"] in said
    assert re.search(r"alarm +pressure", said)


def test_the_services_command_runs(cli, tmp_path):
    unit = cli("service").out
    defaults = dict(
        pair.split("=") for pair in re.search(r"^Environment=(.*)", unit, re.M)[1].split()
    )
    given = {"MODEL": vitals_model(tmp_path / "m"), "SOURCE": "-", "STATE_DIRECTORY": tmp_path}
    command = Template(re.search(r"^ExecStart=\S+ (.*)", unit, re.M)[1])
    code, out, _ = piped(b"9,0\n", *shlex.split(command.substitute(defaults | given)))
    assert (code, '"event": "start"' in out) == (0, True)
    assert len(list(tmp_path.glob("episodes/*.csv"))) == 1


def test_every_link_in_the_manual_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page, path)
            if anchor:
                titles = re.findall(r"^#+ (.*)", target.read_text().lower(), re.M)
                slugs = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
                assert anchor in slugs, (page, path, anchor)
