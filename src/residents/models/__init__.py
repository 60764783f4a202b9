"""Calls to language models: hosted providers, local servers, and llama.cpp inside this process.

Start at `Gateway.ask` in `gateway.py`. It masks secrets, records the call, and passes it to the model's `Channel`,
which fits the request to the context window, keeps to the budget and retries. `choice.py` parses `--model`, and
`opening.py` turns that choice into a backend.
"""
