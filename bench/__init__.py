"""Benchmarks. Each sets dynamic tables beside stock PostgreSQL in one run, and checks results."""
