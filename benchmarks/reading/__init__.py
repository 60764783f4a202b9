"""How well a small model reads tasks. The labels are model-labelled."""
