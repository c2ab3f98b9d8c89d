collection: {documents: docs.tsv, topics: topics.tsv, qrels: qrels.txt}
tune: {folds: 2, grids: {bm25: {b: [0.1, 0.9]}}}
