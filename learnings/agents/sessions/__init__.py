"""Stored sessions and their failures: taking uploads in, and showing them."""
