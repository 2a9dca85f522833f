"""Visual product recognition."""
