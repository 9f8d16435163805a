"""Pictures: their form, and rendering them."""
