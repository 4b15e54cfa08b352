"""The check of includes that `make lint` runs, on small trees that break each of its rules."""
import subprocess
import sys

import pytest

from support.paths import ROOT


@pytest.mark.parametrize("tree, fault", [
    ({"daemon/bus/a.c": "daemon/store/b.h", "daemon/store/b.h": "common/util/c.h"}, None),
    ({"daemon/store/a.c": "daemon/bus/b.h"}, "may not include daemon/bus/b.h"),
    ({"client/util/a.c": "analysis/read/b.h"}, "may not include analysis/read/b.h"),
    ({"common/util/a.c": "dbus/b.h"}, "may not include dbus/b.h"),
    ({"client/helper.c": "common/util/b.h"}, "client/helper.c: lies in no layer"),
    ({"analysis/read/a.c": "analysis/read/dat/b.h", "analysis/read/dat/b.h": "analysis/read/c.h"},
     "a circle"),
])
def test_layers(tree, fault, tmp_path):
    for name, header in tree.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f'#include "{header}"\n')
    done = subprocess.run([sys.executable, ROOT / ".ci/layers.py", *tree], cwd=tmp_path,
                          capture_output=True, text=True)
    assert done.returncode == bool(fault)
    assert fault in done.stderr if fault else done.stderr == ""
