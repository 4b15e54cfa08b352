"""The man pages and the completion keep up with the programs."""
import re
import subprocess
import xml.etree.ElementTree as ElementTree

import pytest

from support.paths import BUILD, ROOT

FLAG = r"(?<![\w-])--[a-z][a-z-]*"


def output(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def page(name):
    done = subprocess.run(["groff", "-man", "-t", "-ww", "-Tascii", "-rLL=2000n", "-P-cbu",
                           BUILD / "man" / name], capture_output=True, text=True, check=True)
    assert done.stderr == ""
    return done.stdout


def flags(help_text):
    return set(re.findall(rf"^ +(?:-\S, )?({FLAG})", help_text, re.MULTILINE))


def commands():
    return re.findall(r"^  ([a-z]+) ", output(BUILD / "ringtap", "--help"), re.MULTILINE)


def test_the_client():
    manual = page("ringtap.1")
    assert {"record", "convert"} <= set(commands())
    assert [name for name in commands() if f"ringtap {name}" not in manual] == []
    real = set().union(*(flags(output(BUILD / "ringtap", name, "--help")) for name in commands()))
    assert real - set(re.findall(FLAG, manual)) == set(), "describe these in docs/man/ringtap.1.scd"
    assert flags(manual) - real <= {"--version"}


def test_the_daemon():
    assert flags(page("ringtapd.8")) == flags(output(BUILD / "ringtapd", "--help")) != set()


def test_the_profile(tmp_path):
    (tmp_path / "profile").write_text("no-such-key = 1\n")
    refusal = subprocess.run([BUILD / "ringtap", "start", "--profile", tmp_path / "profile"],
                             capture_output=True, text=True).stderr
    keys = refusal.split("the keys are ")[1].replace(",", " ").split()
    assert "buffer" in keys
    manual = page("ringtap-profile.5")
    assert [key for key in keys if not re.search(rf"(?<![\w-]){key}\b", manual)] == []


def test_the_interface():
    manual = page("org.ringtap.Tracer1.5")
    interface = ElementTree.parse(ROOT / "dbus/org.ringtap.Tracer1.xml").find("interface")
    assert [member.get("name") for member in interface if member.get("name") not in manual] == []
    assert "Fetch(in s name, in a{sv} options, out h trace, out a{sv} report)" in manual
    assert "max_bytes t" in manual


def completions(typed):
    script = f"""source /usr/share/bash-completion/bash_completion
        source {ROOT}/client/commands/completion.bash; PATH={BUILD}:$PATH
        COMP_LINE=$1 COMP_POINT=${{#1}}; read -ra COMP_WORDS <<<"$1"
        COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _ringtap; echo "${{COMPREPLY[*]}}" """
    return output("bash", "-c", script, "bash", typed).split()


@pytest.mark.parametrize("typed, offered", [
    ("ringtap re", "record release"),
    ("ringtap --ssh host fe", "fetch"),
    ("ringtap fetch --la", "--last"),
    ("ringtap convert --format da", "dat dat.zst dat7"),
    ("ringtap record --format h", "html"),
    ("ringtap flame --format f", "folded"),
    ("ringtap record --mode s", "stream"),
    ("ringtap start --clock mono", "mono mono_raw"),
    ("ringtap start --trigger g", "gpu-fault"),
    ("ringtap compat s", "systrace.py"),
])
def test_completion(typed, offered):
    assert completions(typed) == offered.split()


def test_completion_has_every_command_and_its_flags():
    for name in commands():
        assert name in completions(f"ringtap {name[0]}")
        offered = set(completions(f"ringtap {name} --"))
        assert offered == flags(output(BUILD / "ringtap", name, "--help")), name
