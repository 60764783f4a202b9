"""Real merged commits, reviewed as they are and with one seeded fault."""
