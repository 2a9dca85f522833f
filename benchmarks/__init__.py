"""Measurements on real images. Each module here is one command; what they share is in `support`."""
