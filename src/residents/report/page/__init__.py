"""Shows an episode as one self-contained HTML page. Start at `page` in `render.py`, which fills in `page.html`."""
