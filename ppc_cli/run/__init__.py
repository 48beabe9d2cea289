"""plan(config) → Job; execute(Job) → Result; calibration; and the batch."""
