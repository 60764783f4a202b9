"""What really ran, and what follows from it. Start at `verifier.py`; `verdict.py` decides every outcome."""
