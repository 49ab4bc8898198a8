"""Runs other libraries' own methods on axisfold, in programs that nobody edits."""
