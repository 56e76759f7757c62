"""OpenVINO, with its telemetry off. Import it, and NNCF, only through or after this module."""

import sys
from typing import Any

# Both report their use to a web service, from the moment of import, unless this package is absent.
_modules: dict[str, Any] = sys.modules
_modules["openvino_telemetry"] = None

import openvino  # noqa: E402
import openvino.passes  # noqa: E402

__all__ = ["openvino"]
