"""The weighted vocabulary tree, which turns descriptors into words."""
