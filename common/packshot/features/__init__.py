"""From pixels to weighted local features."""
