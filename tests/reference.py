"""Optional reference data (recorded traffic and conformance suites) kept beside the checkout."""

from pathlib import Path

import pytest

REFERENCE = Path(__file__).resolve().parents[2] / "shared"

needs_reference = pytest.mark.skipif(not REFERENCE.is_dir(), reason="no reference data beside the checkout")
