"""Benchmarks of the library: documents, tools and memory."""
