"""Installs and runs the private OPA, Redis and PostgreSQL behind `pehra up`."""
