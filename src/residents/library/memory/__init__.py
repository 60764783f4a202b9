"""Short facts from verified runs, each tied to the content that it was true of."""
