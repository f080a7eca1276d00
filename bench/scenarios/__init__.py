"""One module a scenario, found by name.

Each has a docstring for its heading, and run(cluster, db, options), which prints its results.
"""
