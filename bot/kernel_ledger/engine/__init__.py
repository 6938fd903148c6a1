"""Running cases: workers, guard bands, the reference, and the records that come of them."""
