"""Run a command in the project's locked environment, which is made on first use: `python run.py pytest`.

This needs only Python, of any current version. It puts uv in .tools, and the environment in .venv. The environment
has the Python that .python-version names, which uv downloads if the machine lacks it.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
TOOLS = ROOT / ".tools" / "uv" / ("Scripts" if os.name == "nt" else "bin")

if not any(TOOLS.glob("uv*")):
    venv.create(TOOLS.parent, with_pip=True)
    subprocess.run([TOOLS / "python", "-m", "pip", "install", "--quiet", "uv"], check=True)
environment = os.environ | {"PATH": f"{TOOLS}{os.pathsep}{os.environ['PATH']}"}
sys.exit(
    subprocess.run([TOOLS / "uv", "run", "--project", ROOT, "--frozen", *sys.argv[1:]], env=environment).returncode
)
