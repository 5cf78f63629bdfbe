"""One run over a stream of tables: score, keep the worst, evaluate, spread over a cluster."""
