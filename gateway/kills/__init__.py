"""Engaging and lifting kills, and all that follows from one."""
