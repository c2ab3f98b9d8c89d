# Terrier's PL2 on Vaswani, with a long stop list like its own.
collection:
  dataset: vaswani
index:
  path: ../../indexes/terrier-vaswani
  analyzer: {stopwords: english}
output: ../../runs/terrier-vaswani
systems:
  pl2: {model: pl2}
