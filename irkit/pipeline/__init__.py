"""Systems as chains of stages, and the `Searcher` that runs them."""
