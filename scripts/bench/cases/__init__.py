"""One benchmark case a file."""
