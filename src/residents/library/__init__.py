"""What is kept between runs: stored residents and recipes, their revisions, memory, and statistics on each model.

Start at `entry.py`, which describes one stored resident, and then `library.py`, which finds, adds and removes them.
Nothing here calls a model; the code that does is in `families`.
"""
