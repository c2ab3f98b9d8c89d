"""What an experiment's YAML file can say, and reading it."""
