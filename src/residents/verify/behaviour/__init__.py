"""Old against new behaviour: both versions of a function get the same arguments."""
