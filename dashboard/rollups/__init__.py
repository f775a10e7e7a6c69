"""Copies and sums of other apps' rows, shaped for reports. All of it can be rebuilt."""
