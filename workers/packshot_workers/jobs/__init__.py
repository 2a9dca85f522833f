"""Durable jobs: what was asked, how far it has come, and who works on it."""
