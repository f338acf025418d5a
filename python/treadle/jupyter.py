"""Adds a Jupyter kernel that runs this Python on Treadle.

Usage: python -m treadle.jupyter [OPTION...]

The options are those of `treadle run`, such as --threads 4.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

from ._library import command


def main(options: list[str]) -> None:
    if {"-h", "--help"} & set(options):
        print(__doc__, end="")
        return
    try:
        from ipykernel import kernelspec
    except ModuleNotFoundError:
        sys.exit(f"treadle: a kernel needs ipykernel: {sys.executable} -m pip install ipykernel")
    launcher = [str(command()), "run", *options, "--"]
    # Jupyter would only say that the kernel died.
    if status := subprocess.run([*launcher, "true"]).returncode:
        sys.exit(status)

    environment = Path(sys.prefix).name
    name = re.sub(r"[^a-z0-9._-]", "-", f"treadle-{environment}".lower())
    title = f"Python on Treadle ({environment})"
    file = Path(kernelspec.install(user=True, kernel_name=name, display_name=title), "kernel.json")
    kernel = json.loads(file.read_text())
    file.write_text(json.dumps(kernel | {"argv": launcher + kernel["argv"]}, indent=1))
    print(f'Choose the kernel "{title}". To remove it: jupyter kernelspec remove {name}')


if __name__ == "__main__":
    main(sys.argv[1:])
