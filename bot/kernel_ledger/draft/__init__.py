"""From a kernel's source to a contract, for `kernel-ledger init`.

`source` reads the file. `tensors`, `scalars` and `launches` each list what its declarations may
mean, likeliest first, and `readings` combines those. `search` tries them for real through `probe`,
`claims` turns a measurement into bounds, and `drafting` does all of that in order.
"""
