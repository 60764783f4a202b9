"""Many tasks over many repositories, on this machine or a Ray cluster."""
