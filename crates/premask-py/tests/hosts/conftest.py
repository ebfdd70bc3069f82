"""Tests that need real hosts. `.ci/hosts` installs those and runs these."""

import os

# Triton reads this when a kernel is defined. With a GPU, the real kernel is tested instead.
if not os.path.exists("/dev/nvidiactl"):
    os.environ["TRITON_INTERPRET"] = "1"
