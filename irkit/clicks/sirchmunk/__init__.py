"""The published baseline: a static tf-idf model and small daily steps on (term, document) weights."""
