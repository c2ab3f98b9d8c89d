# The BEIR collections that ir_datasets can download, less CQADupStack's twelve parts and MS MARCO.
# The five largest have millions of documents each. Choose one with an argument such as collection=scifact.
collections:
  trec-covid: {dataset: beir/trec-covid, fields: &both [title, text], topic_fields: text}
  nfcorpus: {dataset: beir/nfcorpus/test, fields: *both}
  nq: {dataset: beir/nq, fields: *both}
  hotpotqa: {dataset: beir/hotpotqa/test, fields: *both}
  fiqa: {dataset: beir/fiqa/test, fields: [text]}
  arguana: {dataset: beir/arguana, fields: *both}
  touche: {dataset: beir/webis-touche2020/v2, fields: *both, topic_fields: text}
  quora: {dataset: beir/quora/test, fields: [text]}
  dbpedia: {dataset: beir/dbpedia-entity/test, fields: *both}
  scidocs: {dataset: beir/scidocs, fields: *both}
  fever: {dataset: beir/fever/test, fields: *both}
  climate-fever: {dataset: beir/climate-fever, fields: *both}
  scifact: {dataset: beir/scifact/test, fields: *both}
index: {path: ../indexes/beir}
output: ../runs/beir
systems:                        # BEIR leaves out a document whose id is the query's
  bm25: {model: bm25, remove_self: true}
  strong: {preset: strong, remove_self: true}
evaluate: {measures: [ndcg_cut_10, recall_100]}
