"""All queries against all targets: scores, and each query's best."""
