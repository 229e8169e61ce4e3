"""Serve the page with Gradio, which gives it a theme and fits it into the Hub's frame.

No visitor's data goes through Gradio's events or uploads. Its server keeps the last input and
output of each component for 10,000 sessions, and its client reloads the page, losing the form,
when a request fails. So the page is one static component, and talks to the routes of `Service`.
"""

import threading
from pathlib import Path

import gradio as gr
import gradio.themes as themes

from ...engine.report.style import SCRIPT, STYLE
from .examples import read_examples
from .layout import layout
from .service import Service
from .workers import Limits

_HERE = Path(__file__).parent
_SCRIPTS = ("drops.js", "form.js", "results.js", "page.js")


def launch(data: Path, block: bool = True, limits: Limits | None = None) -> Service:
    """`data` holds the examples. With `block=False`, return once the server runs."""
    examples = read_examples(data)
    service = Service(examples, limits or Limits())
    threading.Thread(target=service.results.sweep_forever, daemon=True).start()
    script = "\n".join((_HERE / name).read_text("utf-8") for name in _SCRIPTS)
    with gr.Blocks(title="Symlink metric", analytics_enabled=False, fill_width=True) as blocks:
        gr.HTML(layout(examples, service.opening()), js_on_load=script, apply_default_css=False)

    fonts = ["system-ui", "sans-serif"]  # the default theme fetches its fonts
    theme = themes.Default(primary_hue="blue", font=fonts, font_mono=["ui-monospace", "monospace"])
    blocks.launch(
        theme=theme,
        css=STYLE + (_HERE / "page.css").read_text("utf-8"),
        head=f"<script>{SCRIPT}</script>",
        app_kwargs={"routes": service.routes()},
        prevent_thread_lock=not block,
        share=False,
        max_file_size=0,  # of Gradio's own uploads, which would stay on disk
        footer_links=[],
        run_history=False,
        enable_monitoring=False,
        ssr_mode=False,
    )
    return service
