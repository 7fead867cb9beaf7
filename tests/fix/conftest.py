collect_ignore = ["faults"]  # or the pytest plugin would check them, and they are meant to fail
