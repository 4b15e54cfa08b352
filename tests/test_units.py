"""Runs each cmocka program, built under ASan and UBSan."""
import subprocess

import pytest

from support.paths import BUILD, ROOT

UNIT = ROOT / "tests"


@pytest.mark.parametrize(
    "name", sorted(str(path.relative_to(UNIT).with_suffix("")) for path in UNIT.rglob("*_test.c")))
def test_unit(name, tmp_path):
    result = subprocess.run([BUILD / "sanitized/unit" / name], cwd=tmp_path, text=True, timeout=600,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace")
    assert result.returncode == 0, result.stdout
