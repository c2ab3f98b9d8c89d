"""One adapter for each engine. It runs in that engine's own environment, through benchmarks.worker.

build(corpus, index)    indexes a JSON-lines file on one thread
searchers(index, job)   the ways in which the engine does a job: {variant: function(topics, depth)}
top_ids(results)        what such a function returned, as each topic's first ten ids; never timed
WARMS_SLOWLY            optional: it needs about as many warm-up queries as timed ones, as Java does
"""
