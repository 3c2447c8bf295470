"""scripts/check-layers."""
import subprocess

import pytest

from cluster import CHECKOUT


@pytest.mark.parametrize(
    "source, include, allowed",
    [
        ("oob/a.c", '"wire/a.h"', True),
        ("oob/a.c", "<stdio.h>", True),
        ("cli/a.c", '"../job/a.h"', True),
        ("job/a.c", "<rollcall.h>", True),
        ("wire/a.c", '"oob/a.h"', False),
        ("launch/hosts/a.c", '"../../job/a.h"', False),
        ("job/a.c", '"cli/a.h"', False),
        ("job/a.c", '"../wire/a.h"', False),
        ("cli/a.c", "<launch/a.h>", False),
    ],
)
def test_includes_go_only_down(tmp_path, source, include, allowed):
    headers = [f"{layer}/a.h" for layer in ("wire", "oob", "launch", "job", "cli")]
    for name in (*headers, "include/rollcall.h", source):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"#include {include}\n" if name == source else "")
    check = subprocess.run([CHECKOUT / "scripts/check-layers"], cwd=tmp_path, capture_output=True)
    assert (check.returncode, check.stderr.split(b":")[0]) == (
        (0, b"") if allowed else (1, source.encode())
    )
