"""Four analyses as they are usually written. Run one with `python -m axisfold` to speed it up."""
