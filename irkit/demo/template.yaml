# An irkit experiment. Run it with: irkit run $file
# Relative paths start from this file's folder. Arguments override it: irkit run $file systems.ql.mu=500

collection:
$collection

index:
  path: indexes/$name
  analyzer: english             # stopped and stemmed; or lucene, indri, chinese

output: runs/$name
depth: 1000                     # results for each topic

systems:                        # each writes OUTPUT/NAME.run
  bm25: {model: bm25, k1: 0.9, b: 0.4}
  ql: {model: dirichlet, mu: auto}                            # query likelihood; Indri's mu is 2500
  sdm: {model: dirichlet, mu: auto, dependence: sequential}   # with phrases and windows
  # strong: {preset: strong}

# Every system again with pseudo-relevance feedback, as NAME+rm3.
rm3: {docs: 10, terms: 10}      # also original_weight (0.5), or method: rocchio

# Simulated users click on the first system's results, and it learns from them.
$simulation: {traffic: realistic, pages: 10000, days: 7, seeds: [1, 2, 3]}

# Cross-validated parameters, as NAME-tuned. Without grids, every system gets the usual one.
# tune:
#   grids:
#     bm25: {k1: [0.6, 0.9, 1.2, 1.5], b: {from: 0.1, to: 1, step: 0.1}}

evaluate:
  measures: [map, ndcg_cut_10, P_10, recip_rank]
  # baseline: bm25              # test the other runs against this one
