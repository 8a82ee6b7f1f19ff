"""What leaves a clone and what enters it: `fetch`, `plan`, `apply` and `publish`, which `exchange` chains."""
