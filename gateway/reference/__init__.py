"""Reference data: the exchanges' and brokers' own files, from bytes to the facts that policy needs."""
