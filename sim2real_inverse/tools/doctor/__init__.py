"""Finding interface mistakes before anything moves."""
