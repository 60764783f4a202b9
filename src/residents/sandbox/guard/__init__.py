"""Decides whether a command may run, from its syntax tree. It catches mistakes; the wall is what confines."""
