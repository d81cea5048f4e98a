import shutil
import subprocess

from tests.support.environment import ROOT, missing, require_program


def install_packages(name, folder):
    """Copies tests/outside/NAME into `folder`, and installs its locked packages there."""
    shutil.copytree(ROOT / "tests/outside" / name, folder, dirs_exist_ok=True)
    options = ["--prefer-offline", "--ignore-scripts", "--no-audit", "--fetch-retries=1"]
    install = [require_program("npm"), "ci", *options]
    if (done := subprocess.run(install, cwd=folder, capture_output=True, text=True)).returncode:
        missing(f"needs the packages of {name}, which npm could not install: {done.stderr}")
    return folder / "node_modules"
