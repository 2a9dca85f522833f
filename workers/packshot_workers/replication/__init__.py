"""Replicas on other hosts, which follow the writer through Redis. A service without any pays almost nothing."""
