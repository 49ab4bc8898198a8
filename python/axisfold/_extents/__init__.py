"""What `over=` takes: the elements that each output of a statistic covers."""
