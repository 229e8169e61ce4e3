"""Start the Space: python app.py"""

from pathlib import Path

if __name__ == "__main__":
    # Each request's worker imports this file again, and should not wait for Gradio.
    from symlink_metric.frontend.space.server import launch

    launch(Path(__file__).parent / "examples" / "data")
