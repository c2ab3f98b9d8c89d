"""What the stages `dense` and `cross_encoder` share: finding and loading models, and caching their work."""
