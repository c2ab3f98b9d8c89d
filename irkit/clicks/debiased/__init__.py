"""The default learner: position-corrected evidence for each query, shared between similar queries."""
