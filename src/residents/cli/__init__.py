"""The command line. Start at `main.py`: it declares the commands, and a module named after each does its work."""
