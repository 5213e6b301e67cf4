"""Drives the machine: it gathers the evidence, sleeps until that changes, and acts on what is decided."""
