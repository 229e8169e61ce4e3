"""What the figures were measured with."""

import os
import platform
from importlib.metadata import version

LIBRARIES = "numpy scipy nervaluate seqeval seqscore anls-star stickler-eval scikit-learn"

if __name__ == "__main__":
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES.split())
    print(f"Measured on {os.process_cpu_count()} {platform.machine()} cores with", end=" ")
    print(f"Python {platform.python_version()}, {libraries}.")
