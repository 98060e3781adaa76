"""Tests of a fitted model, each calibrated against simulations from it."""
