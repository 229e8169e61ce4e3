"""Gather many examples into lists, and pack those into the columns that are matched."""
