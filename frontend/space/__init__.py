"""The Space: a form that Gradio serves, and the server that scores it."""
