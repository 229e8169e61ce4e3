"""An analysis as text tables, charts and HTML."""
