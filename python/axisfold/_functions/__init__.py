"""The public functions. Plain arrays go straight to the engine, and all else to `_run`."""
