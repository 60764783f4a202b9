"""Runs a local model with llama.cpp inside this process.

Start at `open_embedded` in `engine.py`. `weights.py` downloads the model, and converts it to GGUF if necessary.
"""
