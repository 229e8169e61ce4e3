"""Start the Space: python app.py"""

from pathlib import Path

from symlink_metric.frontend.space.server import launch

if __name__ == "__main__":
    launch(Path(__file__).parent / "examples" / "data")
