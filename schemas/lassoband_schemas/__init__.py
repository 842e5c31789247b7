"""Requests, options, results and errors: one definition for every interface."""
