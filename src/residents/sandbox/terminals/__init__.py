"""Several commands in a row, where each finds what the last one built or started."""
