"""Policies that send requests elsewhere by what they ask for."""
