"""The built-in stages, a module or a folder each."""
