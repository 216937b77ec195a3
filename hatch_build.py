"""Compiles the kernel when a wheel is built, so that a user's first command need not."""

import subprocess
import sys
import tempfile
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class Precompiled(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = tempfile.TemporaryDirectory()
        if version != "editable":  # a checkout compiles what it has at the time
            command = [
                sys.executable,
                "-B",
                "-m",
                "edge_mevt.runtime.precompile",
                self._folder.name,
            ]
            subprocess.run(command, cwd=self.root, check=True)
            build_data["force_include"][self._folder.name] = "edge_mevt/_bundled/compiled"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._folder.cleanup()
