"""What leaves a clone and what enters it."""
