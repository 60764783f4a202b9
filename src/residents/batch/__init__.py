"""`residents batch`: runs many tasks over many repositories, on this machine or on a Ray cluster.

Start at `Dispatcher.run` in `dispatcher.py`. It sends each task through an engine (`local.py` or `cluster.py`) to
`work` in `worker.py`, and saves the result with `result_store.py`.
"""
