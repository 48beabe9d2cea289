"""A suite and draws → results. Evaluation only."""
