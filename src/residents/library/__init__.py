"""What is kept between runs: stored residents and their revisions, memory, and what is known of each model."""
