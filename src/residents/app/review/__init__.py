"""A verdict on a change that is in the tree already, whoever made it."""
