"""`pehra drill`, and the scratch gateways that it, the tests and the benchmarks run."""
